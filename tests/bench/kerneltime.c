/* Usage: kerneltime LINE SAMPLES CALLS
 * Runs a line on a file of floats at 16 kHz, with the keys 0, 1, 2 and so on, and prints the
 * seconds that were spent inside the kernels. */
#include "gst/app/line.h"

#include <stdio.h>
#include <time.h>

static SpfBackend *cpu;
static double spent;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool run_timed(SpfBackend *backend, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    const double start = now();
    const bool ok = cpu->run(cpu, spans, count, error);
    spent += now() - start;
    return ok;
}

int main(int argc, char **argv)
{
    g_autofree char *samples = NULL;
    gsize size;
    g_assert_true(argc == 4 && g_file_get_contents(argv[2], &samples, &size, NULL));
    g_autoptr(SpeechfeatLine) line =
        speechfeat_line_new(argv[1], (const char *[]){"backend=cpu", NULL}, NULL);
    static SpfBackend timed = {.name = "timed", .run = run_timed};
    cpu = line->steps->steps[0].backends.cpu;
    for (guint i = 0; i < line->steps->count; i++)
        line->steps->steps[i].backends.all[0] = &timed;

    g_autoptr(SpeechfeatInput) input = speechfeat_input_new_samples(
        samples, (gint64)(size / sizeof(float)), SPEECHFEAT_F32, 1, 16000);
    const gint64 calls = g_ascii_strtoll(argv[3], NULL, 10);
    for (gint64 call = -calls / 10; call < calls; call++) {
        g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT, call);
        if (call == 0)
            spent = 0;
        speechfeat_input_set_utterance(input, key, NULL, 0);
        g_autoptr(SpeechfeatBlock) block = speechfeat_line_run(line, input, NULL);
        g_assert_nonnull(block);
    }
    printf("%.9f\n", spent);
    return 0;
}
