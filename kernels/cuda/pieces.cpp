#include "kernels/cuda/pieces.h"

#include "kernels/cuda/launch.h"
#include "kernels/pcm.h"

#include <algorithm>

namespace spf
{
namespace
{

/* About what alignment wastes around the parts of a piece. */
constexpr size_t PADDING = 256;

/* Working memory, without the plan. */
size_t cost(const SpfSpan &span)
{
    return sizeof(span) + PADDING + span.plan->state_size + side_bytes(span) +
           count_tiles(span.plan, span.output_count) * sizeof(Tile) +
           (span.input_on_device ? 0 : input_bytes(span)) +
           (span.output_on_device ? 0 : output_bytes(span));
}

/* What is left of a span after `done` outputs. */
SpfSpan rest_of(SpfSpan span, int64_t done)
{
    const int64_t needed = span.plan->geometry->needs(span.plan, span.output_first + done);
    const int64_t skipped = spf_clamp(needed - span.input_first, 0, span.input_count);
    if (skipped)
        span.input = (const char *)span.input + skipped * spf_span_unit_size(&span);
    span.input_first += skipped;
    span.input_count -= skipped;
    if (span.plan->output_dim)
        span.output += done * span.plan->output_dim;
    span.output_first += done;
    span.output_count -= done;
    return span;
}

/* The part of a span whose outputs can be computed from its first `inputs`. */
SpfSpan start_of(SpfSpan span, int64_t inputs)
{
    if (inputs < span.input_count) {
        const int64_t ready = span.plan->geometry->ready(span.plan, span.input_first + inputs);
        span.input_count = inputs;
        span.output_count = spf_clamp(ready - span.output_first, 0, span.output_count);
    }
    return span;
}

/* Binary search: the least number that passes `test`, or `high` if no smaller one does. */
template <typename Test> int64_t least_passing(int64_t high, Test test)
{
    int64_t low = 0;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (test(middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The longest first part of a span that fits in `room` bytes, or else the shortest that has any
 * output. */
SpfSpan start_that_fits(const SpfSpan &span, size_t room)
{
    const int64_t shortest = least_passing(
        span.input_count, [&](int64_t inputs) { return start_of(span, inputs).output_count > 0; });
    if (cost(start_of(span, shortest)) > room)
        return start_of(span, shortest);
    const int64_t longest = least_passing(
        span.input_count, [&](int64_t inputs) { return cost(start_of(span, inputs + 1)) > room; });
    return start_of(span, longest);
}

} // namespace

Cutter::Cutter(SpfSpan *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (spans[i].output_count > 0)
            order.push_back(&spans[i]);
    std::stable_sort(order.begin(), order.end(), [](const SpfSpan *a, const SpfSpan *b) {
        return cufft_size(a->plan) < cufft_size(b->plan);
    });
}

bool Cutter::at_end() const
{
    return next == order.size();
}

bool Cutter::needs_state() const
{
    return done > 0 && order[next]->plan->state_size;
}

size_t Cutter::least_room() const
{
    const SpfSpan rest = rest_of(*order[next], done);
    return rest.plan->size + cost(start_that_fits(rest, 0));
}

/* Only a span that is too large for a round of its own is cut. */
std::vector<Piece> Cutter::peek(size_t room) const
{
    std::vector<Piece> round;
    const SpfPlan *plan = nullptr;
    for (size_t i = next, used = 0; i < order.size(); i++) {
        const SpfSpan span = rest_of(*order[i], i == next ? done : 0);
        if (plan && cufft_size(span.plan) != cufft_size(plan))
            break;
        used += cost(span) + (span.plan == plan ? 0 : span.plan->size);
        plan = span.plan;
        if (used > room && round.empty())
            return {{start_that_fits(span, room - std::min(room, plan->size)), order[i]}};
        if (used > room)
            break;
        round.push_back({span, order[i]});
    }
    return round;
}

void Cutter::advance(const std::vector<Piece> &round)
{
    for (const Piece &piece : round) {
        done += piece.span.output_count;
        if (done == piece.whole->output_count) {
            next++;
            done = 0;
        }
    }
}

} // namespace spf
