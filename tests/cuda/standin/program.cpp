/* What the rest of a program, such as PyTorch, does on a card. Tests call these. */
#include "tests/cuda/standin/machine.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

using namespace standin;

namespace
{

/* The program has its own hold on the context, and makes it current for each call. */
struct Current {
    explicit Current(int card)
    {
        const Hold hold(lock);
        StandinCard &chosen = card_at(card);
        chosen.counts.contexts += !chosen.held_by_program;
        chosen.held_by_program = true;
        cuCtxPushCurrent(&chosen);
    }
    ~Current()
    {
        CUcontext popped;
        cuCtxPopCurrent(&popped);
    }
};

} // namespace

EXPORTED void standin_start(void)
{
    int count;
    cudaGetDeviceCount(&count);
}

EXPORTED void *standin_stream_new(int card)
{
    const Current current(card);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

EXPORTED void standin_stream_destroy(int card, void *stream)
{
    const Current current(card);
    cudaStreamDestroy((cudaStream_t)stream);
}

EXPORTED void standin_read(int card, void *stream, void *host, const void *memory, size_t bytes)
{
    const Current current(card);
    const Hold hold(lock);
    enqueue((cudaStream_t)stream, [=] {
        require(is_on_device(memory, bytes), "a stream reads memory that has been freed");
        memcpy(host, memory, bytes);
    });
}

EXPORTED void *standin_allocate(int card, size_t bytes)
{
    const Current current(card);
    void *memory = nullptr;
    cudaMalloc(&memory, bytes);
    return memory;
}

EXPORTED void standin_write(int card, void *stream, void *memory, const void *host, size_t bytes)
{
    const Current current(card);
    const Hold hold(lock);
    require(is_on_device(memory, bytes), "a copy leaves this card's allocation");
    const std::string values((const char *)host, bytes);
    enqueue((cudaStream_t)stream, [=] { values.copy((char *)memory, bytes); });
}

EXPORTED void standin_wait(int card, void *stream)
{
    const Current current(card);
    cudaStreamSynchronize((cudaStream_t)stream);
}

EXPORTED void standin_finish(int card)
{
    const Current current(card);
    cuCtxSynchronize();
}

EXPORTED void standin_begin_capture(int card)
{
    const Hold hold(lock);
    card_at(card).capture = Capture::ACTIVE;
}

EXPORTED void standin_capture_on(int card, void *stream)
{
    standin_begin_capture(card);
    const Hold hold(lock);
    card_at(card).captured = (cudaStream_t)stream;
}

EXPORTED int standin_end_capture(int card)
{
    const Hold hold(lock);
    const bool intact = card_at(card).capture == Capture::ACTIVE;
    card_at(card).capture = Capture::NONE;
    card_at(card).captured = nullptr;
    return intact;
}
