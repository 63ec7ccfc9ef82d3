/* What the parts of the stand-in share. */
#pragma once

#include "tests/cuda/standin/standin.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <mutex>
#include <string>
#include <vector>

enum class Capture {
    NONE,
    ACTIVE,
    BROKEN,
};

struct StandinCard {
    char letter;
    size_t size;
    std::string fault;
    StandinCounts counts = {};
    bool ruined = false; /* a kernel has crashed in the context */
    bool held_by_program = false;
    Capture capture = Capture::NONE;
    cudaStream_t captured = nullptr; /* the stream of that capture, if a test has named it */
};

namespace standin
{

/* Held through every call, and so while a stream runs. */
extern std::mutex lock;
using Hold = std::lock_guard<std::mutex>;

void require(bool condition, const char *rule);
bool is_missing(const char *part);
/* Counts a call of this kind, and says whether it is to fail. */
bool should_fail(const char *kind);

/* The visible ones. */
std::vector<StandinCard> &cards();
StandinCard &card_at(int index);
/* The card whose context is current, and the error that it gives to every call once ruined. */
StandinCard &current_card();
cudaError_t card_status();
/* For a call that a graph capture bans in other threads. It ends the capture and gives an error,
 * unless the thread's mode exempts it. */
cudaError_t unsafe_call();
bool is_on_device(const void *memory, size_t bytes);
bool is_pinned(const void *host, size_t bytes);
/* Lets this process touch the current card's memory, or stops it. */
void expose_memory(bool exposed);
void enqueue(cudaStream_t stream, std::function<void()> work);
void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &thread);

/* The cuFFT function of that name, or null. */
void *cufft_function(const std::string &name);

} // namespace standin
