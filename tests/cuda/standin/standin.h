/* A stand-in for CUDA, so that the sources in kernels/cuda/ run on the host in tests. It is never
 * installed, and no time measured on it says anything about a card.
 *
 * Point SPEECHFEAT_CUDA_MODULE at the module, and describe the machine in the environment:
 *
 * - SPEECHFEAT_STANDIN_CARDS has the free MiB of each card, with commas between. The default is
 *   "1024", and "" is a machine without cards. A number may be followed by ":busy" (in exclusive
 *   mode, and taken), ":old" (compute capability 6.1), ":wrong-cufft" or ":wrong" (spoils results,
 *   and so fails the self-check). The cards are named "Stand-in A", "Stand-in B" and so on.
 * - CUDA_VISIBLE_DEVICES has numbers of those cards, as with CUDA.
 * - SPEECHFEAT_STANDIN_MISSING is "driver", "new-driver" (there is one, but too old), "nvml",
 *   "cufft" (then a file in the place of a wheel's passes for it), "jit" (what cuFFT itself opens)
 *   or "context-events" (a driver before 12.5).
 * - SPEECHFEAT_STANDIN_FAIL is "WHAT:N", and fails the Nth such call of the process and all later
 *   ones. WHAT is "malloc", "pinned", "launch", "kernel" for a launch that is accepted and ruins
 *   the context when it runs, or "work" for one that does nothing. A self-check makes 21 launches,
 *   so "launch:22" fails the first real one. This variable is read at every call.
 *
 * It is stricter than a card, and aborts with a message on what would be undefined there:
 *
 * - Work on a stream is done only when something waits for that stream. The legacy stream and
 *   blocking ones take turns, and the work of a destroyed stream remains.
 * - A free counts as a wait for the whole card, but lets no work be done.
 * - During a graph capture, allocations, frees, waits and queries end it unless the thread's mode
 *   is relaxed, and calls that cover a whole context end it in any mode.
 * - Device memory starts as NaN, AddressSanitizer knows its bounds, and host code that touches it
 *   crashes (unless another thread is running a stream at that moment).
 * - The threads of a block are fibers. A warp runs alone as far as the next barrier, and the order
 *   of blocks, warps and lanes alternates, so a missing barrier changes the result.
 * - All lanes of a warp must meet at a shuffle, and all threads of a block at a barrier.
 * - Every call needs the context of the card that its memory and stream belong to. */
#pragma once

#include <stddef.h>

#define STANDIN_SYMBOL "standin_counts"

typedef struct {
    int contexts; /* holds on the primary context */
    int contexts_made;
    size_t memory, peak_memory; /* bytes from cudaMalloc() */
    long mallocs, launches, copies;
    size_t bytes_up, bytes_down;
    long pinned_blocks; /* that have been allocated */
    long waits;         /* for a stream or an event */
    long spins;         /* waits that keep a core busy */
    long card_waits;    /* calls that may wait for all streams */
    int cufft_opened, fft_plans;
    int busy_streams, peak_busy_streams; /* with work that nothing has waited for yet */
} StandinCounts;

/* What the module exports under STANDIN_SYMBOL: the counts of a card, by its visible number. Asking
 * starts the peaks afresh. */
typedef StandinCounts StandinCountsFunction(int card);

/* The module also exports these, with which a test plays the rest of a program. A stream may be
 * NULL for the legacy one.
 *
 *   void standin_start(void)                  Starts CUDA, which a forked child then cannot use.
 *   void *standin_stream_new(int card)        A non-blocking stream.
 *   void standin_stream_destroy(int card, void *stream)
 *   void standin_read(int card, void *stream, void *host, const void *memory, size_t bytes)
 *                                             Enqueues a copy to the host.
 *   void *standin_allocate(int card, size_t bytes)
 *   void standin_write(int card, void *stream, void *memory, const void *host, size_t bytes)
 *                                             Enqueues a copy of what the host has now.
 *   void standin_wait(int card, void *stream)
 *   void standin_finish(int card)             Waits for all streams.
 *   void standin_begin_capture(int card)      In the global mode, which is PyTorch's default.
 *   void standin_capture_on(int card, void *stream)   The same, and names its stream.
 *   int standin_end_capture(int card)         Whether the capture is intact. */
