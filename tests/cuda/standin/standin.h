/* A stand-in for CUDA, so that the sources in kernels/cuda/ run on the host in tests. It is never
 * installed, and no time measured on it says anything about a card.
 *
 * Point SPEECHFEAT_CUDA_MODULE at the module, and describe the machine in the environment:
 *
 *   SPEECHFEAT_STANDIN_CARDS    The free MiB of each card, with commas between. The default is
 *                               "1024", and "" is a machine without cards. A number may be followed
 *                               by ":busy" (in exclusive mode, and taken), ":taken" (the same from
 *                               the second context on), ":old" (compute capability 6.1) or ":wrong"
 *                               (spoils results, and so fails the self-check). The cards are named
 *                               "Stand-in A", "Stand-in B" and so on.
 *   CUDA_VISIBLE_DEVICES        Numbers of those cards, as with CUDA.
 *   SPEECHFEAT_STANDIN_MISSING  "driver", "new-driver" (there is one, but too old) or "cufft".
 *   SPEECHFEAT_STANDIN_FAIL     "WHAT:N" fails the Nth such call of the process and all later ones.
 *                               WHAT is "malloc", "pinned", "launch", or "kernel" for a launch that
 *                               is accepted and fails when it is waited for. A self-check makes 25
 *                               launches, so "launch:26" fails the first real one. This variable is
 *                               read at every call.
 *
 * It is stricter than a card, and aborts with a message on what would be undefined there:
 *
 * - Work on a stream is done only when something waits for that stream.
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
    int contexts;               /* holds on the primary context */
    size_t memory, peak_memory; /* bytes from cudaMalloc() */
    long mallocs, launches, copies;
    int busy_streams, peak_busy_streams; /* with work that nothing has waited for yet */
} StandinCounts;

/* What the module exports under STANDIN_SYMBOL: the counts of a card, by its visible number. Asking
 * starts the peaks afresh. */
typedef StandinCounts StandinCountsFunction(int card);
