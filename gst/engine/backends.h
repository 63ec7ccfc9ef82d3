/* The options of every computing element, and the choice of back end that follows from them. */
#pragma once

#include "gst/engine/options.h"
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
} SpfComputeSettings;

extern const SpfOption spf_compute_options[];

/* The CPU, one card, or several. */
typedef struct {
    SpfBackend *all[SPF_MAX_BACKENDS];
    int count;
    gboolean on_gpu;
    const char *name; /* interned */
} SpfBackends;

/* What can be told before the input is known: that the options are valid, and that a back end that
 * was asked for by name works. */
gboolean spf_backends_check(const SpfComputeSettings *settings, GError **error);

/* `ancestors` are those of queries.h, or NULL. `news` is set to a sentence for the user, or to NULL
 * if an element upstream has said it already. */
gboolean spf_backends_choose(SpfBackends *backends, const SpfComputeSettings *settings,
                             const GArray *ancestors, char **news, GError **error);
