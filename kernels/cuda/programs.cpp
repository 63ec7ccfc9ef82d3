#include "kernels/cuda/programs.h"

#include "kernels/cuda/layout.h"

#include <map>
#include <memory>

struct SpfProgram {
    SpfProgram(spf::Programs &owner, const SpfProgramSource &source)
        : programs(owner), layout(source, owner.plans), count(source.count), rows(source.rows),
          dim(source.dim), pad_value(source.pad_value)
    {
    }

    ~SpfProgram()
    {
        if (block)
            programs.staging.give_back(block);
    }

    spf::Programs &programs;
    spf::Layout layout;
    const size_t count;
    const int64_t rows, dim;
    const float pad_value;
    spf::StagingBlock *block = nullptr;
    std::map<int, std::shared_ptr<const spf::Transform>> transforms;
    size_t scratch_bytes = 0; /* for those */
};

namespace spf
{
namespace
{

static_assert(Layout::ALIGNMENT % Transform::ALIGNMENT == 0, "cuFFT's scratch ends the layout");

constexpr size_t MAX_BLOCKS = INT32_MAX; /* of a grid */

int64_t pad_blocks_each(const SpfProgram &program)
{
    return spf_max((program.rows * program.dim + PAD_VALUES - 1) / PAD_VALUES, 1);
}

bool check_grids(const SpfProgram &program, SpfKernelError *error)
{
    size_t most = pad_blocks_each(program) * program.count;
    for (const Launch &launch : program.layout.launches)
        most = std::max(most, launch.tile_count);
    return most <= MAX_BLOCKS ||
           spf_fail(error, "the batch is too large for one launch; make smaller ones");
}

bool prepare_transforms(SpfProgram &program, SpfKernelError *error)
{
    for (const Launch &launch : program.layout.launches) {
        if (!launch.fft_size)
            continue;
        const auto transform = program.programs.transforms.get(launch.fft_size, error);
        if (!transform)
            return false;
        program.transforms[launch.fft_size] = transform;
        program.scratch_bytes = std::max(program.scratch_bytes, transform->scratch_bytes());
    }
    return true;
}

int card_of(const void *memory)
{
    cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess)
        return -1;
    const bool on_card =
        attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
    return on_card ? attributes.device : -1;
}

/* A kernel that touches other memory would ruin the context for the whole process. */
bool check_memory(const Programs &programs, const char *name, const void *memory, size_t alignment,
                  SpfKernelError *error)
{
    if (!memory || card_of(memory) != programs.card_index)
        return spf_fail(error, "the %s is not in the memory of card %d", name, programs.card_index);
    return (uintptr_t)memory % alignment == 0 ||
           spf_fail(error, "the %s must be aligned to %zu bytes", name, alignment);
}

bool check_target(const SpfProgram &program, const SpfProgramTarget &target, SpfKernelError *error)
{
    const Programs &programs = program.programs;
    for (const int64_t *lengths : {target.lengths, target.true_lengths})
        if (lengths && !check_memory(programs, "array of lengths", lengths, sizeof(int64_t), error))
            return false;
    if (program.rows > 0 && !check_memory(programs, "output", target.output, sizeof(float), error))
        return false;
    return check_memory(programs, "workspace", target.workspace, 1, error);
}

/* A graph would read the pinned block at every replay, long after it has gone to another program.
 */
bool check_not_capturing(cudaStream_t stream, SpfKernelError *error)
{
    cudaStreamCaptureStatus status;
    if (!check(cudaStreamIsCapturing(stream, &status), "use the stream", error))
        return false;
    return status == cudaStreamCaptureStatusNone ||
           spf_fail(error, "a CUDA graph is being captured on this stream, and every replay would "
                           "have this batch's lengths and draws; compute the features before the "
                           "graph, and copy them to its input");
}

bool start_launch(SpfProgram &program, const Launch &step, char *workspace, cudaStream_t stream,
                  SpfKernelError *error)
{
    const Layout &layout = program.layout;
    auto *derived = (PlanToDerive *)(workspace + layout.derivations) + step.first_derivation;
    if (step.derivation_count &&
        !check(launch_derive(derived, (uint32_t)step.derivation_count, stream), "launch a kernel",
               error))
        return false;

    const Tiling tiling = {(SpfSpan *)(workspace + layout.spans) + step.first_span,
                           (const Tile *)(workspace + step.tiles), (uint32_t)step.tile_count};
    if (!step.fft_size)
        return check(launch(step.kernel, tiling, stream), "launch a kernel", error);
    return program.transforms.at(step.fft_size)
        ->enqueue(tiling, workspace + layout.end, stream, error);
}

bool start_all(SpfProgram &program, const SpfProgramTarget &target, cudaStream_t stream,
               SpfKernelError *error)
{
    const Layout &layout = program.layout;
    const size_t skipped = -(uintptr_t)target.workspace % Layout::ALIGNMENT;
    char *const host = program.block->host, *const workspace = (char *)target.workspace + skipped;
    layout.relocate(host, workspace, target.output);
    if (!check(cudaMemcpyAsync(workspace, host, layout.up_end, cudaMemcpyHostToDevice, stream),
               "start a copy", error))
        return false;
    for (const PlanToCache &plan : layout.uncached)
        program.programs.plans.add((const SpfPlan *)(host + plan.offset), stream);
    const size_t states = layout.states_end - layout.up_end;
    if (states &&
        !check(cudaMemsetAsync(workspace + layout.up_end, 0, states, stream), "clear sums", error))
        return false;

    for (const Launch &step : layout.launches)
        if (!start_launch(program, step, workspace, stream, error))
            return false;

    Padding padding = {};
    padding.items = (PaddedItem *)(workspace + layout.items);
    padding.output = target.output;
    padding.lengths = target.lengths;
    padding.true_lengths = target.true_lengths;
    padding.rows = program.rows;
    padding.dim = program.dim;
    padding.blocks_each = (uint32_t)pad_blocks_each(program);
    padding.value = program.pad_value;
    return check(launch_pad(padding, (uint32_t)program.count, stream), "launch a kernel", error) &&
           check(cudaMemcpyAsync(host + layout.spans, workspace + layout.spans,
                                 layout.up_end - layout.spans, cudaMemcpyDeviceToHost, stream),
                 "start a copy", error);
}

} // namespace

int locate_memory(Programs &programs, const void *memory)
{
    const Context::Use use(programs.context);
    return card_of(memory);
}

SpfProgram *make_program(Programs &programs, const SpfProgramSource &source, SpfKernelError *error)
{
    const Context::Use use(programs.context);
    auto program = std::make_unique<SpfProgram>(programs, source);
    if (!check_grids(*program, error) || !prepare_transforms(*program, error))
        return nullptr;
    program->block = programs.staging.take(program->layout.up_end, error);
    if (!program->block)
        return nullptr;
    program->layout.fill(program->block->host);
    return program.release();
}

const SpfProgramCopy *program_copies(const SpfProgram *program, size_t *count)
{
    *count = program->layout.copies.size();
    return program->layout.copies.data();
}

size_t program_workspace_size(const SpfProgram *program)
{
    return Layout::ALIGNMENT + program->layout.end + program->scratch_bytes;
}

bool enqueue_program(SpfProgram *program, const SpfProgramTarget *target, SpfKernelError *error)
{
    Programs &programs = program->programs;
    const Context::Use use(programs.context);
    const cudaStream_t stream = target->stream ? (cudaStream_t)target->stream : cudaStreamLegacy;
    if (!check_not_capturing(stream, error) || !check_target(*program, *target, error))
        return false;

    /* Even after a failure, the stream may hold a copy from the block. */
    SpfKernelError later;
    const bool started = start_all(*program, *target, stream, error);
    return programs.staging.record(program->block, stream, started ? error : &later) && started;
}

bool poll_program(SpfProgram *program, bool wait, bool *done, SpfProgramFindings *findings,
                  SpfKernelError *error)
{
    const Context::Use use(program->programs.context);
    const cudaEvent_t event = program->block->event;
    const cudaError_t status = wait ? cudaEventSynchronize(event) : cudaEventQuery(event);
    *done = status == cudaSuccess;
    if (*done)
        *findings = program->layout.read_findings(program->block->host);
    return status == cudaErrorNotReady || check(status, "run a kernel", error);
}

void free_program(SpfProgram *program)
{
    const Context::Use use(program->programs.context);
    delete program;
}

} // namespace spf
