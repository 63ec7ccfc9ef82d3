/* The options of every operation, and the choice of back end that follows from them. */
#pragma once

#include "gst/engine/hole.h"
#include "gst/engine/settings.h"
#include "kernels/kernel.h"

#define SPF_MAX_BACKENDS 64

typedef enum {
    SPF_BACKEND_AUTO,
    SPF_BACKEND_CPU,
    SPF_BACKEND_CUDA,
} SpfBackendKind;

typedef struct {
    SpfSettings head;
    SpfBackendKind backend;
    const char *device;
    gint64 max_device_memory;
    int threads;
    SpfGaps gaps; /* for its element */
} SpfComputeSettings;

extern const SpfOption spf_compute_options[];
/* For one that takes audio. */
extern const SpfOption spf_gap_options[];

/* The CPU, one card, or several. */
typedef struct {
    SpfBackend *all[SPF_MAX_BACKENDS];
    int count;
    SpfBackend *cpu; /* for what a card declines */
    gboolean on_gpu;
    const char *name;  /* interned */
    const char *cufft; /* if that is used, its version and the models of the cards; interned */
} SpfBackends;

/* What the operations so far have chosen, which backend=auto and device=auto follow. It begins as
 * zeros. */
typedef struct {
    const char *resumed; /* the back end that a journal names for the next operation, or NULL */
    const char *backend; /* the last one's name */
    gboolean on_gpu;
    const char *device;       /* the last card that was named, interned */
    gint64 max_device_memory; /* the least that was allowed on a card */
} SpfPlacement;

/* What can be told before the input is known: that the options are valid, and that a back end that
 * was asked for by name works. */
gboolean spf_backends_check(const SpfComputeSettings *settings, GError **error);

/* Chooses, and brings `placement` up to date. `notice`, which may be NULL, is set to a sentence for
 * the user if the choice differs from the last. A card must be ready for `plan`, if there is one.
 */
gboolean spf_backends_choose(SpfBackends *backends, const SpfComputeSettings *settings,
                             const SpfPlan *plan, SpfPlacement *placement, char **notice,
                             GError **error);
gboolean spf_backends_open_cpu(SpfBackends *backends, GError **error);
gboolean spf_backends_open_cuda(SpfBackends *backends, const char *device, gint64 memory,
                                GError **error);

/* The one that runs a plan: the card that is `home` to its input, else the one whose turn it is,
 * and the CPU if that declines. `home` may be NULL. */
SpfBackend *spf_backends_pick(const SpfBackends *backends, const SpfPlan *plan,
                              const SpfBackend *home, guint turn);

/* Fails in a child that was forked after a card was opened, where CUDA cannot be used. */
gboolean spf_cuda_check_process(GError **error);
