/* One trip to the card: an upload, a launch and a download.
 *
 * The slot's pinned buffer mirrors the start of its device buffer, so that each direction takes one
 * copy.
 *
 *     tiles, plans, inputs | spans, states | outputs | cuFFT
 *     <---------------- up --------------->
 *                          <-------- down --------->                                          */
#pragma once

#include "kernels/cuda/pieces.h"
#include "kernels/cuda/slots.h"

namespace spf
{

class Round
{
  public:
    /* `transform` is null if the pieces need none. */
    Round(std::vector<Piece> contents, Slot *slot, std::shared_ptr<const Transform> transform);

    size_t device_bytes() const;
    size_t pinned_bytes() const;

    /* Enqueues the work. The slot's buffers must be large enough. */
    bool submit(SpfKernelError *error);
    /* Waits, and hands the results to the caller's spans. */
    bool finish(SpfKernelError *error);

    const std::vector<Piece> pieces;
    Slot *const slot;

  private:
    /* Offsets in the slot's buffers, for one piece. */
    struct Place {
        size_t plan, side, input, state, output;
    };
    struct Region {
        size_t offset, bytes;
    };

    void lay_out();
    size_t place(size_t bytes, size_t alignment = 64);
    void fill_pinned();
    bool copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
              SpfKernelError *error) const;

    const std::shared_ptr<const Transform> transform;
    std::vector<Place> places;
    std::vector<Region> regions;
    size_t tile_count = 0;
    size_t tiles = 0, spans = 0, up_end = 0, down_end = 0, scratch = 0, end = 0;
};

} // namespace spf
