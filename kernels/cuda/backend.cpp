/* The back end of one card, and what the module exports. */
#include "kernels/cuda/batches.h"
#include "kernels/cuda/module.h"
#include "kernels/cuda/nvml.h"
#include "kernels/cuda/programs.h"
#include "kernels/cuda/run.h"

#include <cstdio>

namespace spf
{
namespace
{

/* About four minutes of 16 kHz audio: enough tiles to occupy a large card. */
constexpr size_t LARGEST_BATCH = 8 << 20;

struct Backend : SpfBackend {
    explicit Backend(size_t memory_cap)
        : SpfBackend(), memory(context, memory_cap), batches(context, memory, slots)
    {
    }

    char label[sizeof(SpfCudaCard::name) + 32] = "";
    SpfCudaCard card = {};
    Context context;
    Memory memory;
    Slots slots;
    Batches batches;
    Programs programs{context, slots.transforms};
};

Backend &self(SpfBackend *backend)
{
    return *static_cast<Backend *>(backend);
}

bool name_card(const Backend &backend, SpfKernelError *error)
{
    const SpfKernelError cause = *error;
    return spf_fail(error, "%s: %s", backend.name, cause.message);
}

/* A kernel that touches another card's memory would ruin the context for the whole process. */
bool check_own(Backend &backend, const void *memory, size_t bytes, SpfKernelError *error)
{
    return !bytes || backend.memory.holds(memory, bytes) || backend.batches.holds(memory, bytes) ||
           spf_fail(error, "was given device memory that is not its own");
}

bool run(SpfBackend *base, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    Backend &backend = self(base);
    for (size_t i = 0; i < count; i++) {
        const SpfSpan &span = spans[i];
        if (span.output_count <= 0)
            continue;
        if ((span.input_on_device && !check_own(backend, span.input, input_bytes(span), error)) ||
            (span.output_on_device && !check_own(backend, span.output, output_bytes(span), error)))
            return name_card(backend, error);
    }
    const Context::Use use(backend.context);
    return run_spans(backend.slots, backend.memory, spans, count, error) ||
           name_card(backend, error);
}

/* The pitch tracker's search goes frame by frame, and the others are too little work for a card. */
bool supports(const SpfBackend *, const SpfPlan *plan)
{
    return plan->kernel != SPF_KERNEL_PITCH && plan->kernel != SPF_KERNEL_PITCH_FEATURES &&
           plan->kernel != SPF_KERNEL_VAD && plan->kernel != SPF_KERNEL_SELECT;
}

void *allocate(SpfBackend *backend, size_t bytes)
{
    return self(backend).memory.allocate(bytes);
}

void release(SpfBackend *backend, void *memory)
{
    if (!self(backend).batches.take_back(memory))
        self(backend).memory.release(memory);
}

bool copy(Backend &backend, void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
          SpfKernelError *error)
{
    if (!bytes)
        return true;
    const Context::Use use(backend.context);
    return (check_own(backend, kind == cudaMemcpyHostToDevice ? to : from, bytes, error) &&
            run_copy(backend.slots, backend.memory, to, from, bytes, kind, error)) ||
           name_card(backend, error);
}

bool download(SpfBackend *backend, void *host, const void *memory, size_t bytes,
              SpfKernelError *error)
{
    return copy(self(backend), host, memory, bytes, cudaMemcpyDeviceToHost, error);
}

bool upload(SpfBackend *backend, void *memory, const void *host, size_t bytes,
            SpfKernelError *error)
{
    return copy(self(backend), memory, host, bytes, cudaMemcpyHostToDevice, error);
}

bool describe_card(int index, SpfCudaCard *card, SpfKernelError *error)
{
    return Context().open(index, card, error);
}

SpfBackend *open_backend(int index, size_t memory_cap, SpfKernelError *error)
{
    auto *backend = new Backend(memory_cap);
    if (!backend->context.open(index, &backend->card, error)) {
        delete backend;
        return nullptr;
    }
    snprintf(backend->label, sizeof(backend->label), "cuda (%d: %s)", index, backend->card.name);
    backend->name = backend->label;
    backend->programs.card_index = index;
    backend->batch_bytes = std::min(memory_cap / 32, LARGEST_BATCH);
    backend->run = run;
    backend->supports = supports;
    backend->allocate = allocate;
    backend->release = release;
    backend->download = download;
    return backend;
}

/* Only for a back end that has never been handed out, so that nothing from allocate() is left. */
void close_backend(SpfBackend *base)
{
    Backend *backend = &self(base);
    {
        const Context::Use use(backend->context);
        backend->slots.take_alone(backend->memory);
        backend->slots.transforms.clear();
        backend->programs.staging.clear();
    }
    delete backend;
}

const char *model(SpfBackend *backend)
{
    return self(backend).card.name;
}

void raise_cap(SpfBackend *backend, size_t memory_cap)
{
    self(backend).memory.raise_cap(memory_cap);
}

bool make_transform(SpfBackend *base, int fft_size, SpfKernelError *error)
{
    Backend &backend = self(base);
    const Context::Use use(backend.context);
    return backend.slots.transforms.get(fft_size, error) || name_card(backend, error);
}

void expect_batches(SpfBackend *backend, int change)
{
    self(backend).memory.expect_batches(change);
}

bool lend(SpfBackend *backend, size_t bytes, void **memory, SpfKernelError *error)
{
    return self(backend).batches.lend(bytes, memory, error) || name_card(self(backend), error);
}

bool recall(SpfBackend *backend, bool needed, SpfKernelError *error)
{
    return self(backend).batches.recall(needed, error) || name_card(self(backend), error);
}

int locate(SpfBackend *backend, const void *memory)
{
    return locate_memory(self(backend).programs, memory);
}

SpfProgram *make(SpfBackend *backend, const SpfProgramSource *source, SpfKernelError *error)
{
    return make_program(self(backend).programs, *source, error);
}

bool run_to_host(SpfBackend *base, SpfProgram *program, float *output, size_t bytes,
                 SpfKernelError *error)
{
    Backend &backend = self(base);
    const Context::Use use(backend.context);
    return run_program(backend.slots, backend.memory, program, output, bytes, error) ||
           name_card(backend, error);
}

SpfCudaModule list_exports()
{
    SpfCudaModule module = {};
    module.version = SPF_CUDA_VERSION;
    module.info = open_driver;
    module.cufft = open_cufft;
    module.cufft_size = cufft_size;
    module.card = describe_card;
    module.free_memory = free_memory_of;
    module.open = open_backend;
    module.close = close_backend;
    module.model = model;
    module.raise_cap = raise_cap;
    module.make_transform = make_transform;
    module.upload = upload;
    module.expect_batches = expect_batches;
    module.lend = lend;
    module.recall = recall;
    module.programs.locate = locate;
    module.programs.make = make;
    module.programs.copies = program_copies;
    module.programs.workspace_size = program_workspace_size;
    module.programs.enqueue = enqueue_program;
    module.programs.poll = poll_program;
    module.programs.run = run_to_host;
    module.programs.free = free_program;
    return module;
}

} // namespace
} // namespace spf

extern "C" __attribute__((visibility("default"))) const SpfCudaModule spf_cuda_exports =
    spf::list_exports();
