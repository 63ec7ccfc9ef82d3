/* speechfeat-info says what this machine offers, and for whatever it lacks, what to do. It exits
 * with 0 if GStreamer finds the plugin. */
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"
#include "kernels/spectral.h"

#include <gst/gst.h>

#define SELF_CHECK_MEMORY (128 << 20)

static void print_cpu(void)
{
    SpfKernelError error;
    const SpfBackend *backend = spf_cpu_backend(&error);
    g_print("CPU:     %s\n", backend ? backend->name : error.message);
}

/* Also through cuFFT, where there is one. */
static gboolean check_card(int index, SpfKernelError *error)
{
    g_autofree char *number = g_strdup_printf("%d", index);
    SpfBackend *backend;
    int version;
    if (!spf_cuda_open(number, SELF_CHECK_MEMORY, &backend, 1, error))
        return FALSE;
    if (!spf_cuda_cufft(&version, error))
        return TRUE;
    SpfSpectralOptions options = spf_spectral_defaults();
    options.sample_frequency = 8000;
    SpfPlan *plan = spf_spectral_plan(&options, error);
    const gboolean passed = plan && spf_cuda_prepare(backend, plan, error);
    free(plan);
    return passed;
}

static void print_card(int index)
{
    SpfCudaCard card;
    SpfKernelError error;
    if (!spf_cuda_card(index, &card, &error)) {
        g_print("GPU %d:   not usable: %s\n", index, error.message);
        return;
    }
    const gboolean passed = check_card(index, &error);
    g_print("GPU %d:   %s, sm_%d%d, %zu of %zu MiB free, self-check %s%s\n", index, card.name,
            card.major, card.minor, card.free_memory >> 20, card.total_memory >> 20,
            passed ? "passed" : "failed: ", passed ? "" : error.message);
}

static void print_cufft(void)
{
    int version;
    SpfKernelError error;
    if (spf_cuda_cufft(&version, &error))
        g_print("cuFFT:   version %d\n", version);
    else
        g_print("cuFFT:   %s\n", error.message);
}

static void print_cuda(void)
{
    SpfCudaInfo info;
    spf_cuda_info(&info);
    if (!info.built) {
        g_print("CUDA:    not built in: %s\n", info.problem);
        return;
    }
    g_print("CUDA:    built in, runtime %d.%d\n", info.runtime_version / 1000,
            info.runtime_version % 1000 / 10);
    if (info.driver_version)
        g_print("Driver:  for CUDA %d.%d\n", info.driver_version / 1000,
                info.driver_version % 1000 / 10);
    else
        g_print("Driver:  not found\n");
    print_cufft();
    if (*info.problem)
        g_print("GPU:     none usable: %s\n", info.problem);
    for (int i = 0; i < info.card_count; i++)
        print_card(i);
}

static gboolean print_plugin(void)
{
    g_autoptr(GstPlugin) found = gst_registry_find_plugin(gst_registry_get(), "speechfeat");
    g_autoptr(GstPlugin) loaded = found ? gst_plugin_load(found) : NULL;
    if (loaded)
        g_print("Plugin:  %s, version %s\n", gst_plugin_get_filename(loaded),
                gst_plugin_get_version(loaded));
    else
        g_print("Plugin:  GStreamer does not find it. Set GST_PLUGIN_PATH to the folder with "
                "libgstspeechfeat.so "
                "(%s once installed); if it is set, remove ~/.cache/gstreamer-1.0 and run "
                "gst-inspect-1.0 on that file to see why it does not load\n",
                SPF_PLUGIN_DIR);
    return loaded != NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        g_printerr("usage: speechfeat-info\nSays which back ends work here, and whether GStreamer "
                   "finds the plugin.\n");
        return 2;
    }
    gst_init(NULL, NULL);
    g_autofree char *gstreamer = gst_version_string();
    g_print("speechfeat %s, on %s\n", SPF_VERSION, gstreamer);
    print_cpu();
    print_cuda();
    return !print_plugin();
}
