#include "gst/engine/backends.h"

#include "gst/system/fork.h"
#include "gst/system/log.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"

static const SpfChoices kinds =
    SPF_CHOICES("SpfBackendKind",
                {SPF_BACKEND_AUTO,
                 "The CPU, unless device is set, the previous element is on a GPU, or the run "
                 "being resumed used one",
                 "auto"},
                {SPF_BACKEND_CPU, "The CPU", "cpu"},
                {SPF_BACKEND_CUDA, "An NVIDIA GPU; it is an error if none is usable", "cuda"});

#define SPF_SETTINGS SpfComputeSettings
const SpfOption spf_compute_options[] = {
    {SPF_ENUM("backend", backend, SPF_BACKEND_AUTO), "Where to compute", .choices = &kinds,
     .free_on_resume = TRUE},
    {SPF_STRING("device", device),
     "Which GPU to use: a number, all, or auto for the previous element's or else the one with "
     "most free memory",
     "auto", .free_on_resume = TRUE},
    {SPF_INT64("max-device-memory", max_device_memory, SPF_CUDA_DEFAULT_MEMORY),
     "Bytes of each GPU's memory that speechfeat may take in this process. If elements differ, the "
     "largest value applies",
     .free_on_resume = TRUE},
    {SPF_INT("threads", threads, 0, 0, 1024),
     "How many utterances of a corpus to work on at once; 0 for every available core",
     .free_on_resume = TRUE},
    {0},
};

const SpfOption spf_gap_options[] = {{SPF_GAPS_OPTION(gaps)}, {0}};

/* The fork generation in which a card was first opened, plus 1. */
static int card_generation;

gboolean spf_cuda_check_process(GError **error)
{
    const int opened = g_atomic_int_get(&card_generation);
    if (!opened || opened == (int)spf_fork_generation() + 1)
        return TRUE;
    return spf_throw(error, SPF_ERROR_FAILED,
                     "this process was forked after a GPU was opened, and CUDA does not survive "
                     "that; start it with spawn or exec, or compute on the CPU");
}

gboolean spf_backends_open_cpu(SpfBackends *backends, GError **error)
{
    SpfKernelError cause;
    SpfBackend *cpu = spf_cpu_backend(&cause);
    if (!cpu)
        return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    *backends = (SpfBackends){.all = {cpu}, .count = 1, .cpu = cpu, .name = cpu->name};
    return TRUE;
}

gboolean spf_backends_open_cuda(SpfBackends *backends, const char *device, gint64 memory,
                                GError **error)
{
    SpfKernelError cause;
    if (!spf_cuda_check_process(error) || !spf_backends_open_cpu(backends, error))
        return FALSE;
    backends->on_gpu = TRUE;
    backends->count = spf_cuda_open(device, memory, backends->all, SPF_MAX_BACKENDS, &cause);
    if (!backends->count)
        return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    g_atomic_int_set(&card_generation, (int)spf_fork_generation() + 1);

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
        return spf_backends_open_cpu(&backends, error);

    /* Which card "auto" means depends on the elements upstream, so no context is made here. */
    SpfCudaInfo info;
    spf_cuda_info(&info);
    if (*info.problem)
        return spf_throw(error, SPF_ERROR_SETTINGS, "backend=cuda: %s", info.problem);
    return TRUE;
}

static const char *describe_cufft(const SpfBackends *backends)
{
    int version;
    SpfKernelError unused;
    spf_cuda_cufft(&version, &unused);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d on %s", version, spf_cuda_model(backends->all[0]));
    for (int i = 1; i < backends->count; i++)
        if (!g_str_equal(spf_cuda_model(backends->all[i]), spf_cuda_model(backends->all[i - 1])))
            g_string_append_printf(text, ", %s", spf_cuda_model(backends->all[i]));
    return g_intern_string(text->str);
}

static gboolean prepare_cards(SpfBackends *backends, const SpfPlan *plan, GError **error)
{
    SpfKernelError cause;
    for (int i = 0; i < backends->count; i++)
        if (!spf_cuda_prepare(backends->all[i], plan, &cause))
            return spf_throw_kernel(error, SPF_ERROR_SETTINGS, &cause);
    if (spf_cuda_needs_cufft(plan))
        backends->cufft = describe_cufft(backends);
    return TRUE;
}

static gboolean open_cards(SpfBackends *backends, const SpfComputeSettings *settings,
                           const SpfPlan *plan, SpfPlacement *placement, GError **error)
{
    const char *device = settings->device;
    gint64 memory = settings->max_device_memory;
    if (g_str_equal(device, "auto") && placement->device)
        device = placement->device;
    if (placement->max_device_memory && !spf_settings_given(settings, "max-device-memory"))
        memory = MIN(memory, placement->max_device_memory);
    if (!spf_backends_open_cuda(backends, device, memory, error) ||
        (plan && !prepare_cards(backends, plan, error)))
        return FALSE;

    placement->device = g_intern_string(device);
    if (!placement->max_device_memory || memory < placement->max_device_memory)
        placement->max_device_memory = memory;
    return TRUE;
}

static gboolean wants_card(const SpfComputeSettings *settings, const SpfPlacement *placement)
{
    if (settings->backend != SPF_BACKEND_AUTO)
        return settings->backend == SPF_BACKEND_CUDA;
    if (placement->resumed)
        return g_str_equal(placement->resumed, "cuda");
    return spf_settings_given(settings, "device") || placement->on_gpu;
}

gboolean spf_backends_choose(SpfBackends *backends, const SpfComputeSettings *settings,
                             const SpfPlan *plan, SpfPlacement *placement, char **notice,
                             GError **error)
{
    const gboolean automatic = settings->backend == SPF_BACKEND_AUTO;
    g_autoptr(GError) no_card = NULL;
    const gboolean on_gpu = wants_card(settings, placement) &&
                            open_cards(backends, settings, plan, placement, &no_card);
    if (no_card && !automatic)
        return spf_throw(error, SPF_ERROR_SETTINGS, "backend=cuda: %s", no_card->message);
    if (!on_gpu && !spf_backends_open_cpu(backends, error))
        return FALSE;

    const char *why = "the default";
    if (no_card)
        why = no_card->message;
    else if (automatic && placement->resumed)
        why = "as the run that is resumed";
    else if (!automatic || spf_settings_given(settings, "device"))
        why = "as asked";
    else if (placement->backend)
        why = "as the element before it";
    spf_info(SPF_LOG_ENGINE, "%s computes on %s: %s", settings->head.set->name, backends->name,
             why);
    if (notice && g_strcmp0(placement->backend, backends->name) != 0) {
        g_free(*notice);
        *notice = g_strdup_printf("computing on %s: %s", backends->name, why);
    }
    placement->backend = backends->name;
    placement->on_gpu = on_gpu;
    return TRUE;
}

SpfBackend *spf_backends_pick(const SpfBackends *backends, const SpfPlan *plan,
                              const SpfBackend *home, guint turn)
{
    SpfBackend *backend = backends->all[turn % backends->count];
    for (int i = 0; home && i < backends->count; i++)
        if (backends->all[i] == home)
            backend = backends->all[i];
    if (!backend->supports || backend->supports(backend, plan))
        return backend;
    spf_debug(SPF_LOG_ENGINE, "%s declines kernel %d, which runs on %s", backend->name,
              plan->kernel, backends->cpu->name);
    return backends->cpu;
}
