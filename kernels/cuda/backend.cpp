/* The back end of one card, and what the module exports. */
#include "kernels/cuda/module.h"
#include "kernels/cuda/pieces.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/run.h"

#include <cstdio>

namespace spf
{
namespace
{

/* About four minutes of 16 kHz audio: enough tiles to occupy a large card. */
constexpr size_t LARGEST_BATCH = 8 << 20;

struct Backend : SpfBackend {
    explicit Backend(size_t memory_cap) : SpfBackend(), memory(context, memory_cap)
    {
    }

    char label[sizeof(SpfCudaCard::name) + 32] = "";
    Context context;
    Memory memory;
    Slots slots;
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
    return !bytes || backend.memory.holds(memory, bytes) ||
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
    self(backend).memory.release(memory);
}

/* On the calling thread's own stream, so that it waits for no other work. */
bool copy(Backend &backend, void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
          SpfKernelError *error)
{
    if (!bytes)
        return true;
    const Context::Use use(backend.context);
    return (check_own(backend, kind == cudaMemcpyHostToDevice ? to : from, bytes, error) &&
            check(cudaMemcpyAsync(to, from, bytes, kind, cudaStreamPerThread), "copy", error) &&
            check(cudaStreamSynchronize(cudaStreamPerThread), "copy", error)) ||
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

void describe_system(SpfCudaInfo *info)
{
    open_driver(info);
    open_cufft(info);
}

bool describe_card(int index, SpfCudaCard *card, SpfKernelError *error)
{
    return Context().open(index, card, error);
}

SpfBackend *open_backend(int index, size_t memory_cap, SpfKernelError *error)
{
    auto *backend = new Backend(memory_cap);
    SpfCudaCard card;
    if (!backend->context.open(index, &card, error)) {
        delete backend;
        return nullptr;
    }
    snprintf(backend->label, sizeof(backend->label), "cuda (%d: %s)", index, card.name);
    backend->name = backend->label;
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
    }
    delete backend;
}

void raise_cap(SpfBackend *backend, size_t memory_cap)
{
    self(backend).memory.raise_cap(memory_cap);
}

void *allocate_pinned(SpfBackend *backend, size_t bytes)
{
    const Context::Use use(self(backend).context);
    return pinned_allocate(bytes);
}

void free_pinned(SpfBackend *backend, void *host)
{
    const Context::Use use(self(backend).context);
    pinned_free(host);
}

} // namespace
} // namespace spf

extern "C" __attribute__((visibility("default"))) const SpfCudaModule spf_cuda_exports = {
    SPF_CUDA_VERSION,  spf::describe_system, spf::describe_card,
    spf::open_backend, spf::close_backend,   spf::raise_cap,
    spf::upload,       spf::allocate_pinned, spf::free_pinned,
};
