/* The launches of a program, and where everything lies in its workspace.
 *
 * A block of pinned memory mirrors the start of the workspace, so that each direction takes one
 * copy. An item's steps write to its two buffers in turn, and the last writes to the output.
 *
 *     plans, tiles, inputs, side inputs | spans, derivations, items | states | buffers | cuFFT
 *     <---------------------------- up ---------------------------->
 *                                       <---------- down ---------->                          */
#pragma once

#include "kernels/cuda/derive.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/pad.h"
#include "kernels/cuda/plancache.h"
#include "kernels/cuda/program.h"

#include <unordered_map>
#include <vector>

namespace spf
{

/* Offsets in the workspace, and counts. */
struct Launch {
    SpfKernel kernel;
    int fft_size; /* for cuFFT, or 0 */
    size_t first_span, span_count, first_derivation, derivation_count;
    size_t tiles, tile_count;
};

class Layout
{
  public:
    /* The source must last until fill() is done. */
    Layout(const SpfProgramSource &source, PlanCache &cache);

    /* Writes all that goes up, but for the copies. */
    void fill(char *host);
    /* Gives what fill() wrote the addresses of a run. */
    void relocate(char *host, char *workspace, float *output) const;
    /* From what has come down. */
    SpfProgramFindings read_findings(const char *host) const;

    /* Each part of the workspace starts at a multiple of this. */
    static constexpr size_t ALIGNMENT = 256;

    std::vector<Launch> launches;
    std::vector<SpfProgramCopy> copies;
    std::vector<PlanToCache> uncached;
    size_t spans = 0, derivations = 0, items = 0, up_end = 0, states_end = 0, end = 0;

  private:
    /* An offset in the workspace or in the output, or an address on the card. */
    struct Place {
        enum {
            NOWHERE,
            WORKSPACE,
            OUTPUT,
            CARD
        } base;
        uintptr_t offset;
    };
    /* A pointer at this offset of the pinned block is to point to a place. */
    struct Relocation {
        size_t pointer;
        Place place;
    };
    struct StepPlaces {
        Place plan, side, state, input, output;
    };
    struct ItemPlaces {
        size_t first_step;
        Place input, result;
    };
    /* A step of an item. */
    struct Member {
        uint32_t item, step;
    };

    const SpfProgramStep &step_of(Member member) const;
    StepPlaces &places_of(Member member);
    Place place(size_t bytes);
    Place place_plan(const SpfProgramStep &step, PlanCache &cache);
    void group_steps();
    void place_uploads(PlanCache &cache);
    void place_buffers(uint32_t item);
    Place find_state(Member member, const void *state);
    void point(const char *host, const void *pointer, Place place);
    void fill_launch(char *host, const Launch &launch);
    void fill_item(char *host, uint32_t item);

    const SpfProgramSource source;
    std::vector<Member> members; /* of all the launches in turn, so one for each span */
    std::vector<StepPlaces> step_places;
    std::vector<ItemPlaces> item_places;
    std::unordered_map<const SpfPlan *, Place> large_plans;
    std::vector<std::pair<const SpfPlan *, size_t>> plans; /* that go up, with their offsets */
    std::vector<Relocation> relocations;
    size_t derivation_count = 0;
};

} // namespace spf
