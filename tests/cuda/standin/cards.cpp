/* The pretend machine: its driver, cards and contexts. */
#include "tests/cuda/standin/machine.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <unistd.h>

namespace standin
{

std::mutex lock;

namespace
{

constexpr int MAX_DEPTH = 8;
thread_local StandinCard *context_stack[MAX_DEPTH];
thread_local int depth;
pid_t started_in;

bool is_forked()
{
    return started_in && started_in != getpid();
}

std::vector<std::string> split(const std::string &list)
{
    std::vector<std::string> items;
    for (size_t start = 0; start < list.size();) {
        const size_t end = std::min(list.find(',', start), list.size());
        items.push_back(list.substr(start, end - start));
        start = end + 1;
    }
    return items;
}

std::vector<StandinCard> read_cards()
{
    const char *described = getenv("SPEECHFEAT_STANDIN_CARDS");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    std::vector<StandinCard> all, shown;
    for (const std::string &item : split(described ? described : "1024")) {
        char *rest;
        const size_t size = strtoull(item.c_str(), &rest, 10) << 20;
        all.push_back({(char)('A' + all.size()), size, *rest ? rest + 1 : ""});
    }
    if (!visible)
        return all;
    /* The list ends at the first entry that names no card. */
    for (const std::string &item : split(visible)) {
        char *rest;
        const size_t index = strtoull(item.c_str(), &rest, 10);
        if (item.empty() || *rest || index >= all.size())
            break;
        shown.push_back(all[index]);
    }
    return shown;
}

} // namespace

std::vector<StandinCard> &cards()
{
    static auto &all = *new std::vector<StandinCard>(read_cards());
    return all;
}

StandinCard &card_at(int index)
{
    require(index >= 0 && index < (int)cards().size(), "there is no such card");
    return cards()[index];
}

void require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "CUDA stand-in: %s\n", rule);
    abort();
}

bool is_missing(const char *part)
{
    const char *missing = getenv("SPEECHFEAT_STANDIN_MISSING");
    return missing && !strcmp(missing, part);
}

bool should_fail(const char *kind)
{
    static auto &calls = *new std::map<std::string, long>;
    const long call = ++calls[kind];
    const char *failing = getenv("SPEECHFEAT_STANDIN_FAIL");
    const size_t length = strlen(kind);
    return failing && !strncmp(failing, kind, length) && failing[length] == ':' &&
           call >= strtol(failing + length + 1, nullptr, 10);
}

StandinCard &current_card()
{
    require(depth > 0, "no context is current, so CUDA would make one on the first card");
    require(context_stack[depth - 1]->counts.contexts > 0, "the current context has been released");
    return *context_stack[depth - 1];
}

} // namespace standin

using namespace standin;

extern "C" __attribute__((visibility("default"))) StandinCounts standin_counts(int card)
{
    const Hold hold(lock);
    StandinCounts &counts = card_at(card).counts;
    const StandinCounts before = counts;
    counts.peak_memory = counts.memory;
    counts.peak_busy_streams = counts.busy_streams;
    return before;
}

const char *cudaGetErrorString(cudaError_t status)
{
    return status == cudaErrorLaunchOutOfResources ? "the launch was refused"
           : status == cudaErrorLaunchFailure      ? "a kernel crashed"
                                                   : "another error";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = is_missing("driver") ? 0 : is_missing("new-driver") ? 11040 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (is_missing("driver") || is_missing("new-driver"))
        return cudaErrorInsufficientDriver;
    const Hold hold(lock);
    if (is_forked())
        return cudaErrorInitializationError;
    started_in = getpid();
    *count = (int)cards().size();
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int index)
{
    if (is_forked())
        return cudaErrorInitializationError;
    const StandinCard &card = card_at(index);
    for (int i = 0; i < 16; i++)
        properties->uuid.bytes[i] = i ? (char)(0xf0 + i) : card.letter;
    snprintf(properties->name, sizeof(properties->name), "Stand-in %c", card.letter);
    properties->totalGlobalMem = card.size;
    properties->major = card.fault == "old" ? 6 : 9;
    properties->minor = card.fault == "old" ? 1 : 0;
    return cudaSuccess;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    *device = index;
    return index < (int)cards().size() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    const Hold hold(lock);
    StandinCard &card = card_at(device);
    if (card.fault == "busy")
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    if (!card.size)
        return CUDA_ERROR_OUT_OF_MEMORY;
    card.counts.contexts_made += !card.counts.contexts;
    card.counts.contexts++;
    *context = &card;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    const Hold hold(lock);
    require(card_at(device).counts.contexts-- > 0, "a context is released that was not retained");
    if (!card_at(device).counts.contexts)
        card_at(device).ruined = false;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    require(context && depth < MAX_DEPTH, "contexts are pushed and not popped");
    context_stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    require(depth > 0, "there is no context to pop");
    *context = context_stack[--depth];
    return CUDA_SUCCESS;
}
