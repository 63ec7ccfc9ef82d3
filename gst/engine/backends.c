#include "gst/engine/backends.h"

#include "gst/base/messages.h"
#include "gst/base/queries.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"

static const SpfChoices kinds = SPF_CHOICES(
    "SpfBackendKind",
    {SPF_BACKEND_AUTO, "As upstream; else a usable GPU for a corpus, and the CPU for a stream",
     "auto"},
    {SPF_BACKEND_CPU, "The CPU", "cpu"}, {SPF_BACKEND_CUDA, "An NVIDIA GPU, or an error", "cuda"});

#define SPF_SETTINGS SpfComputeSettings
const SpfOption spf_compute_options[] = {
    {SPF_ENUM("backend", backend, SPF_BACKEND_AUTO), "Where to compute", .choices = &kinds,
     .neutral = TRUE},
    {SPF_STRING("device", device),
     "The GPU: a number, all, or auto for the one upstream or with most free memory", "auto",
     .neutral = TRUE},
    {SPF_INT64("max-device-memory", max_device_memory, SPF_CUDA_DEFAULT_MEMORY),
     "Bytes of each GPU's memory that the process may take; the largest setting holds",
     .neutral = TRUE},
    {SPF_INT("threads", threads, 0, 0, 1024),
     "Utterances of a corpus to work on at once; 0 for the cores that this process may use",
     .neutral = TRUE},
    {0},
};

static gboolean open_cpu(SpfBackends *backends, GError **error)
{
    SpfKernelError cause;
    *backends = (SpfBackends){.all = {spf_cpu_backend(&cause)}, .count = 1};
    if (!backends->all[0])
        return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    backends->name = backends->all[0]->name;
    return TRUE;
}

static gboolean open_cuda(SpfBackends *backends, const char *device, gint64 memory, GError **error)
{
    SpfKernelError cause;
    *backends = (SpfBackends){.on_gpu = TRUE};
    backends->count = spf_cuda_open(device, memory, backends->all, SPF_MAX_BACKENDS, &cause);
    if (!backends->count)
        return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);

    g_autoptr(GString) name = g_string_new(NULL);
    for (int i = 0; i < backends->count; i++)
        g_string_append_printf(name, "%s%s", i ? ", " : "", backends->all[i]->name);
    backends->name = g_intern_string(name->str);
    return TRUE;
}

gboolean spf_backends_check(const SpfComputeSettings *settings, GError **error)
{
    const char *device = settings->device;
    SpfBackends backends;
    if (!g_str_equal(device, "auto") && !g_str_equal(device, "all") &&
        !g_ascii_string_to_unsigned(device, 10, 0, G_MAXINT, NULL, NULL))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "device=%s must be auto, all or a card's number", device);
    if (settings->backend != SPF_BACKEND_CUDA)
        return open_cpu(&backends, error);

    /* Which card "auto" means depends on the elements upstream, so no context is made here. */
    SpfCudaInfo info;
    spf_cuda_info(&info);
    return !*info.problem || spf_throw(error, SPF_ERROR_SETTINGS, "backend=cuda: %s", info.problem);
}

gboolean spf_backends_choose(SpfBackends *backends, const SpfComputeSettings *settings,
                             const GArray *ancestors, char **news, GError **error)
{
    const SpfAncestor *previous = NULL;
    const char *device = "auto";
    gint64 memory = settings->max_device_memory;
    gboolean corpus = FALSE;
    for (guint i = 0; ancestors && i < ancestors->len; i++) {
        const SpfAncestor *ancestor = &g_array_index(ancestors, SpfAncestor, i);
        const SpfComputeSettings *theirs = (const SpfComputeSettings *)ancestor->settings;
        corpus |= ancestor->is_corpus;
        previous = ancestor->backend ? ancestor : previous;
        if (ancestor->on_gpu && !g_str_equal(theirs->device, "auto"))
            device = theirs->device;
        if (ancestor->on_gpu && !spf_settings_given(settings, "max-device-memory"))
            memory = MIN(memory, theirs->max_device_memory);
    }
    const gboolean named = !g_str_equal(settings->device, "auto");
    if (named)
        device = settings->device;

    const gboolean automatic = settings->backend == SPF_BACKEND_AUTO;
    const gboolean try_gpu = automatic ? named || (previous ? previous->on_gpu : corpus)
                                       : settings->backend == SPF_BACKEND_CUDA;
    g_autoptr(GError) no_gpu = NULL;
    if (try_gpu && !open_cuda(backends, device, memory, &no_gpu) && !automatic)
        return spf_throw(error, SPF_ERROR_SETTINGS, "backend=cuda: %s", no_gpu->message);
    if ((!try_gpu || no_gpu) && !open_cpu(backends, error))
        return FALSE;

    const char *why = !automatic ? "as asked"
                      : no_gpu   ? no_gpu->message
                      : try_gpu  ? "a GPU is usable"
                                 : "a single stream gains nothing from a GPU";
    *news = previous && g_str_equal(previous->backend, backends->name)
                ? NULL
                : g_strdup_printf("computing on %s: %s", backends->name, why);
    return TRUE;
}
