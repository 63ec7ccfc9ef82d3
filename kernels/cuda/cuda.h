/* The CUDA back end. These functions are in every build. The code for the card is in a module that
 * they open on first use, so one binary runs with or without a driver. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

#define SPF_CUDA_MAX_CARDS 64
#define SPF_CUDA_DEFAULT_MEMORY ((size_t)512 << 20)
/* One batch of cuFFT has to fit, and its size is fixed. */
#define SPF_CUDA_LEAST_MEMORY ((size_t)4 << 20)

typedef struct {
    bool built;
    /* As CUDA counts them (13000 is 13.0), and 0 if absent. */
    int driver_version, runtime_version;
    int card_count;
    char problem[512]; /* with its remedy; empty if there is none */
} SpfCudaInfo;

typedef struct {
    char name[256];
    int major, minor;
    size_t free_memory, total_memory;
} SpfCudaCard;

void spf_cuda_info(SpfCudaInfo *info);

/* Opens cuFFT, which is large, and gives its version. */
bool spf_cuda_cufft(int *version, SpfKernelError *error);

/* Fails if the card cannot be used, but then still fills in what is known of it. Leaves no context
 * behind. Cards are numbered as CUDA_VISIBLE_DEVICES lists them. */
bool spf_cuda_card(int index, SpfCudaCard *card, SpfKernelError *error);

/* `device` is a number, "all" for every usable card, or "auto" for the usable one with most free
 * memory, which is then the same on every call. No other card gets a context for that choice, and
 * where NVML does not tell the free memory, it is the first usable card. Fills `backends` and
 * returns how many, or 0.
 *
 * A card has one back end, which lives as long as the process and is checked against the CPU when
 * it is first opened. `memory_cap` bounds its working memory and allocate() together, in bytes, and
 * the largest cap asked for holds. A span may only name device memory of the back end that runs it.
 */
int spf_cuda_open(const char *device, size_t memory_cap, SpfBackend **backends, int capacity,
                  SpfKernelError *error);

/* The rest takes a back end from spf_cuda_open(). */

/* As in SpfCudaCard. */
const char *spf_cuda_model(SpfBackend *backend);

/* Whether a plan goes through cuFFT, whose values may differ between versions and models of card.
 */
bool spf_cuda_needs_cufft(const SpfPlan *plan);
/* Opens cuFFT if the plan needs it, checks it against the CPU and makes the transform, so that a
 * run does not fail half-way for that. */
bool spf_cuda_prepare(SpfBackend *backend, const SpfPlan *plan, SpfKernelError *error);

/* The reverse of download(). Only tests need it, to lay out device memory as they like. */
bool spf_cuda_upload(SpfBackend *backend, void *memory, const void *host, size_t bytes,
                     SpfKernelError *error);

/* Batches are device memory that the program is given, and may read on streams that we never see.
 *
 * While the changes add up to more than 0, three quarters of the cap are kept for batches. */
void spf_cuda_expect_batches(SpfBackend *backend, int change);
/* Sets `memory` to a block that release() takes back, or to NULL if there is no room until more are
 * released and recalled. It may wait for the readers of those that have been recalled. */
bool spf_cuda_lend(SpfBackend *backend, size_t bytes, void **memory, SpfKernelError *error);
/* Lets the released blocks be lent again, once all streams of the card have done the work that they
 * have now. Unless that is `needed`, it does nothing until many have gathered. It would end a graph
 * capture on the card, so only the program's thread may call it, when it asks for a batch. */
bool spf_cuda_recall(SpfBackend *backend, bool needed, SpfKernelError *error);

SPF_END_DECLS
