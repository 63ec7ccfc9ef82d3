/* Launches and copies. */
#include "kernels/cuda/watch.h"
#include "tests/cuda/standin/machine.h"

namespace standin
{
namespace
{

#ifdef SPF_WATCHED
/* A copy may span the gaps that the back end leaves between the parts of a buffer, so only its ends
 * are shown to AddressSanitizer. */
__attribute__((no_sanitize("address"))) void copy_unwatched(char *to, const char *from,
                                                            size_t bytes)
{
    using Word __attribute__((aligned(1), may_alias)) = uint64_t;
    size_t i = 0;
    for (; i + sizeof(Word) <= bytes; i += sizeof(Word))
        *(volatile Word *)(to + i) = *(const Word *)(from + i);
    for (; i < bytes; i++)
        ((volatile char *)to)[i] = from[i];
}
#endif

void copy(char *to, const char *from, size_t bytes)
{
#ifdef SPF_WATCHED
    to[0] = from[0];
    to[bytes - 1] = from[bytes - 1];
    copy_unwatched(to, from, bytes);
#else
    memcpy(to, from, bytes);
#endif
}

void spoil_last_float(char *data, size_t bytes)
{
    float value;
    memcpy(&value, data + bytes - sizeof(value), sizeof(value));
    value += 0.5f;
    memcpy(data + bytes - sizeof(value), &value, sizeof(value));
}

} // namespace

cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread)
{
    const Hold hold(lock);
    require(config.gridDim.x > 0, "a grid must not be empty");
    if (current_card().ruined)
        return cudaErrorLaunchFailure;
    current_card().counts.launches++;
    if (should_fail("launch"))
        return cudaErrorLaunchOutOfResources;
    if (should_fail("kernel"))
        enqueue(config.stream, [] { current_card().ruined = true; });
    else if (!should_fail("work"))
        enqueue(config.stream, [=] { run_grid(config.gridDim.x, config.blockDim.x, thread); });
    return cudaSuccess;
}

} // namespace standin

using namespace standin;

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const Hold hold(lock);
    const bool up = kind == cudaMemcpyHostToDevice;
    const bool spoil = !up && current_card().fault == "wrong" && bytes >= sizeof(float);
    require(bytes > 0, "a copy is empty");
    require(is_on_device(up ? to : from, bytes), "a copy leaves this card's allocation");
    require(is_pinned(up ? from : to, bytes),
            "a copy of memory that is not pinned would not overlap anything");
    if (current_card().ruined)
        return cudaErrorLaunchFailure;
    current_card().counts.copies++;
    (up ? current_card().counts.bytes_up : current_card().counts.bytes_down) += bytes;
    enqueue(stream, [=] {
        copy((char *)to, (const char *)from, bytes);
        if (spoil)
            spoil_last_float((char *)to, bytes);
    });
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    const Hold hold(lock);
    require(is_on_device(memory, bytes), "cudaMemsetAsync() leaves this card's allocation");
    if (current_card().ruined)
        return cudaErrorLaunchFailure;
    enqueue(stream, [=] { memset(memory, value, bytes); });
    return cudaSuccess;
}
