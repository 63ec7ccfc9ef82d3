#include "kernels/cuda/layout.h"

#include <algorithm>
#include <cstring>

namespace spf
{
namespace
{

/* A plan with tables. For a smaller one, looking it up costs more than sending it. */
constexpr size_t LARGE_PLAN = 1024;

bool has_output(const SpfProgramStep &step)
{
    return step.span.plan->output_kind != SPF_OUTPUT_STATE;
}

bool is_derived(const SpfProgramStep &step)
{
    return step.derivation.rule != SPF_DERIVE_NOTHING;
}

/* How far an item has come. Items differ by steps that only some need, and serving the one that is
 * furthest behind first lets it catch up. */
struct Progress {
    const SpfProgramStep *next, *end;

    void skip_empty_steps()
    {
        while (next < end && next->span.output_count == 0)
            next++;
    }

    std::pair<unsigned, int> position() const
    {
        int left = 0;
        while (next + left < end && next[left].operation == next->operation)
            left++;
        return {next->operation, -left};
    }
};

const SpfProgramStep *furthest_behind(const std::vector<Progress> &items)
{
    const Progress *last = nullptr;
    for (const Progress &item : items)
        if (item.next < item.end && (!last || item.position() < last->position()))
            last = &item;
    return last ? last->next : nullptr;
}

} // namespace

Layout::Layout(const SpfProgramSource &given, PlanCache &cache) : source(given)
{
    size_t step_count = 0;
    item_places.resize(source.count);
    for (size_t i = 0; i < source.count; i++) {
        item_places[i].first_step = step_count;
        step_count += source.items[i].step_count;
    }
    step_places.resize(step_count);
    members.reserve(step_count);
    group_steps();

    place_uploads(cache);
    spans = place(members.size() * sizeof(SpfSpan)).offset;
    derivations = place(derivation_count * sizeof(PlanToDerive)).offset;
    items = place(source.count * sizeof(PaddedItem)).offset;
    up_end = end;
    for (uint32_t i = 0; i < source.count; i++)
        for (uint32_t n = 0; n < source.items[i].step_count; n++)
            places_of({i, n}).state = place(step_of({i, n}).span.plan->state_size);
    states_end = end;
    for (uint32_t i = 0; i < source.count; i++)
        place_buffers(i);
}

const SpfProgramStep &Layout::step_of(Member member) const
{
    return source.items[member.item].steps[member.step];
}

Layout::StepPlaces &Layout::places_of(Member member)
{
    return step_places[item_places[member.item].first_step + member.step];
}

Layout::Place Layout::place(size_t bytes)
{
    const size_t offset = end;
    end += spf_round_up(bytes, ALIGNMENT);
    return {Place::WORKSPACE, offset};
}

void Layout::group_steps()
{
    std::vector<Progress> progress(source.count);
    for (size_t i = 0; i < source.count; i++) {
        progress[i] = {source.items[i].steps, source.items[i].steps + source.items[i].step_count};
        progress[i].skip_empty_steps();
    }
    while (const SpfProgramStep *leader = furthest_behind(progress)) {
        Launch launch = {leader->span.plan->kernel, cufft_size(leader->span.plan)};
        launch.first_span = members.size();
        launch.first_derivation = derivation_count;
        for (uint32_t i = 0; i < source.count; i++) {
            const SpfProgramStep *step = progress[i].next;
            if (step == progress[i].end || step->operation != leader->operation ||
                step->span.plan->kernel != launch.kernel ||
                cufft_size(step->span.plan) != launch.fft_size)
                continue;
            members.push_back({i, (uint32_t)(step - source.items[i].steps)});
            launch.span_count++;
            launch.derivation_count += is_derived(*step);
            launch.tile_count += count_tiles(step->span.plan, step->span.output_count);
            progress[i].next++;
            progress[i].skip_empty_steps();
        }
        derivation_count += launch.derivation_count;
        launches.push_back(launch);
    }
}

Layout::Place Layout::place_plan(const SpfProgramStep &step, PlanCache &cache)
{
    const SpfPlan *plan = step.span.plan;
    if (!step.is_constant || plan->size < LARGE_PLAN) {
        plans.emplace_back(plan, end);
        return place(plan->size);
    }

    Place &known = large_plans[plan];
    if (known.base != Place::NOWHERE)
        return known;
    if (const SpfPlan *cached = cache.find(plan))
        return known = {Place::CARD, (uintptr_t)cached};
    uncached.push_back({end, plan->size});
    plans.emplace_back(plan, end);
    return known = place(plan->size);
}

void Layout::place_uploads(PlanCache &cache)
{
    for (const Member member : members) {
        const SpfProgramStep &step = step_of(member);
        places_of(member).plan = place_plan(step, cache);
        places_of(member).side = place(side_bytes(step.span));
    }
    for (Launch &launch : launches)
        launch.tiles = place(launch.tile_count * sizeof(Tile)).offset;
    for (size_t i = 0; i < source.count; i++) {
        const SpfProgramItem &item = source.items[i];
        item_places[i].input = item.input_on_device ? Place{Place::CARD, (uintptr_t)item.input}
                                                    : place(item.input_bytes);
    }
}

/* An output that is to be cut goes to a buffer, and the padding kernel copies what stays of it. */
void Layout::place_buffers(uint32_t index)
{
    const SpfProgramItem &item = source.items[index];
    size_t direct = item.step_count;
    for (size_t n = 0; n < item.step_count; n++)
        if (has_output(item.steps[n]))
            direct = item.steps[n].span.output_count == item.length ? n : item.step_count;

    size_t sizes[2] = {}, turn = 0;
    for (size_t n = 0; n < direct; n++)
        if (has_output(item.steps[n])) {
            sizes[turn] = std::max(sizes[turn], output_bytes(item.steps[n].span));
            turn ^= 1;
        }
    const Place buffers[2] = {place(sizes[0]), place(sizes[1])};
    const Place row = {Place::OUTPUT, index * source.rows * source.dim * sizeof(float)};

    Place data = item_places[index].input;
    turn = 0;
    for (uint32_t n = 0; n < item.step_count; n++) {
        StepPlaces &at = places_of({index, n});
        at.input = data;
        if (has_output(item.steps[n]))
            data = at.output = n == direct ? row : buffers[turn++ % 2];
    }
    item_places[index].result = data;
}

Layout::Place Layout::find_state(Member member, const void *state)
{
    while (state && member.step-- > 0)
        if (step_of(member).span.state == state)
            return places_of(member).state;
    return {};
}

void Layout::point(const char *host, const void *pointer, Place to)
{
    relocations.push_back({(size_t)((const char *)pointer - host), to});
}

void Layout::fill_launch(char *host, const Launch &launch)
{
    Tile *tile = (Tile *)(host + launch.tiles);
    PlanToDerive *derived = (PlanToDerive *)(host + derivations) + launch.first_derivation;
    for (uint32_t i = 0; i < launch.span_count; i++) {
        const Member member = members[launch.first_span + i];
        const SpfProgramStep &step = step_of(member);
        const StepPlaces &at = places_of(member);
        tile = write_tiles(tile, i, step.span);
        if (const size_t bytes = side_bytes(step.span))
            copies.push_back({host + at.side.offset, step.span.side, bytes});

        SpfSpan &span = ((SpfSpan *)(host + spans))[launch.first_span + i] = step.span;
        point(host, &span.plan, at.plan);
        point(host, &span.side, at.side);
        point(host, &span.state, at.state);
        point(host, &span.input, at.input);
        point(host, &span.output, at.output);
        if (!is_derived(step))
            continue;
        *derived = {step.derivation, nullptr, -1};
        point(host, &derived->plan, at.plan);
        point(host, &derived->derivation.state, find_state(member, step.derivation.state));
        point(host, &derived->derivation.reference, find_state(member, step.derivation.reference));
        derived++;
    }
}

void Layout::fill_item(char *host, uint32_t index)
{
    const SpfProgramItem &item = source.items[index];
    const ItemPlaces &at = item_places[index];
    if (!item.input_on_device && item.input_bytes)
        copies.push_back({host + at.input.offset, item.input, item.input_bytes});

    PaddedItem &padded = ((PaddedItem *)(host + items))[index] = {};
    padded.length = item.length;
    padded.true_length = item.true_length;
    if (at.result.base != Place::OUTPUT)
        point(host, &padded.values, at.result);
    if (item.checks_scale) {
        padded.sample_count = (int64_t)(item.input_bytes / sizeof(float));
        point(host, &padded.samples, at.input);
    }
}

void Layout::fill(char *host)
{
    relocations.reserve(5 * members.size() + 3 * derivation_count + 2 * source.count);
    for (const auto &[plan, offset] : plans)
        memcpy(host + offset, plan, plan->size);
    for (const Launch &launch : launches)
        fill_launch(host, launch);
    for (uint32_t i = 0; i < source.count; i++)
        fill_item(host, i);
}

void Layout::relocate(char *host, char *workspace, float *output) const
{
    const uintptr_t bases[] = {0, (uintptr_t)workspace, (uintptr_t)output, 0};
    for (const Relocation &relocation : relocations) {
        const uintptr_t address = bases[relocation.place.base] + relocation.place.offset;
        memcpy(host + relocation.pointer, &address, sizeof(address));
    }
}

SpfProgramFindings Layout::read_findings(const char *host) const
{
    SpfProgramFindings findings = {-1, -1, -1};
    for (size_t i = 0; i < members.size(); i++)
        if (((const SpfSpan *)(host + spans))[i].saw_non_finite &&
            (findings.damaged < 0 || members[i].item < findings.damaged))
            findings.damaged = members[i].item;
    for (size_t i = 0; i < source.count && findings.too_loud < 0; i++)
        if (((const PaddedItem *)(host + items))[i].too_loud)
            findings.too_loud = (int64_t)i;
    for (size_t i = 0; i < derivation_count && findings.constant_column < 0; i++)
        findings.constant_column = ((const PlanToDerive *)(host + derivations))[i].constant_column;
    return findings;
}

} // namespace spf
