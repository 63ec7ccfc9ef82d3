#include "kernels/cuda/round.h"

#include "kernels/cuda/watch.h"

#include <cstring>

namespace spf
{

Round::Round(std::vector<Piece> contents, Slot *taken, std::shared_ptr<const Transform> needed)
    : pieces(std::move(contents)), slot(taken), transform(std::move(needed)), places(pieces.size())
{
    lay_out();
}

size_t Round::device_bytes() const
{
    return end;
}

size_t Round::pinned_bytes() const
{
    return down_end;
}

size_t Round::place(size_t bytes, size_t alignment)
{
    if (!bytes)
        return 0;
    const size_t offset = end ? spf_round_up(end + GUARD_BYTES, alignment) : 0;
    regions.push_back({offset, bytes});
    end = offset + bytes;
    return offset;
}

void Round::lay_out()
{
    const size_t count = pieces.size();
    for (const Piece &piece : pieces)
        tile_count += count_tiles(piece.span.plan, piece.span.output_count);
    tiles = place(tile_count * sizeof(Tile));

    for (size_t i = 0; i < count; i++) {
        const SpfSpan &span = pieces[i].span;
        const bool same_plan = i && span.plan == pieces[i - 1].span.plan;
        places[i].plan = same_plan ? places[i - 1].plan : place(span.plan->size);
        places[i].side = place(side_bytes(span));
        if (!span.input_on_device)
            places[i].input = place(input_bytes(span));
    }
    spans = place(count * sizeof(SpfSpan));
    for (size_t i = 0; i < count; i++)
        places[i].state = place(pieces[i].span.plan->state_size);
    up_end = end;
    for (size_t i = 0; i < count; i++)
        if (!pieces[i].span.output_on_device)
            places[i].output = place(output_bytes(pieces[i].span));
    down_end = end;
    if (transform)
        scratch = place(transform->scratch_bytes(), Transform::ALIGNMENT);
}

void Round::fill_pinned()
{
    char *const host = slot->pinned, *const device = slot->device;
    Tile *tile = (Tile *)(host + tiles);
    for (size_t i = 0; i < pieces.size(); i++) {
        SpfSpan span = pieces[i].span;
        const SpfPlan *plan = span.plan;
        const Place &at = places[i];
        tile = write_tiles(tile, (uint32_t)i, span);
        if (!i || at.plan != places[i - 1].plan)
            memcpy(host + at.plan, plan, plan->size);
        if (side_bytes(span))
            memcpy(host + at.side, span.side, side_bytes(span));
        if (!span.input_on_device && input_bytes(span))
            memcpy(host + at.input, span.input, input_bytes(span));
        if (plan->state_size && span.output_first > 0)
            memcpy(host + at.state, span.state, plan->state_size);
        else
            memset(host + at.state, 0, plan->state_size);

        span.plan = (const SpfPlan *)(device + at.plan);
        span.side = device + at.side;
        span.state = device + at.state;
        span.saw_non_finite = false;
        if (!span.input_on_device)
            span.input = device + at.input;
        if (!span.output_on_device)
            span.output = (float *)(device + at.output);
        ((SpfSpan *)(host + spans))[i] = span;
    }
}

bool Round::copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                 SpfKernelError *error) const
{
    return check(cudaMemcpyAsync(to, from, bytes, kind, slot->stream), "start a copy", error);
}

bool Round::submit(SpfKernelError *error)
{
    char *const host = slot->pinned, *const device = slot->device;
    mark_unused(device, slot->device_size);
    for (const Region &region : regions)
        mark_used(device + region.offset, region.bytes);
    fill_pinned();

    if (!copy(device, host, up_end, cudaMemcpyHostToDevice, error))
        return false;
    const Tiling tiling = {(SpfSpan *)(device + spans), (const Tile *)(device + tiles),
                           (uint32_t)tile_count};
    const SpfKernel kernel = pieces.front().span.plan->kernel;
    const bool launched =
        transform ? transform->enqueue(tiling, device + scratch, slot->stream, error)
                  : check(launch(kernel, tiling, slot->stream), "launch a kernel", error);
    return launched &&
           copy(host + spans, device + spans, down_end - spans, cudaMemcpyDeviceToHost, error);
}

bool Round::finish(SpfKernelError *error)
{
    if (!check(slot->wait(), "run a kernel", error))
        return false;
    const char *host = slot->pinned;
    for (size_t i = 0; i < pieces.size(); i++) {
        const SpfSpan &span = pieces[i].span;
        if (!span.output_on_device && output_bytes(span))
            memcpy(span.output, host + places[i].output, output_bytes(span));
        if (span.plan->state_size)
            memcpy(span.state, host + places[i].state, span.plan->state_size);
        pieces[i].whole->saw_non_finite |= ((const SpfSpan *)(host + spans))[i].saw_non_finite;
    }
    return true;
}

} // namespace spf
