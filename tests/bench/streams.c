/* Many streams in one call, in real time. streams.py runs it.
 *
 *   benchstreams LINE COUNT SPEECH.raw
 *
 * It prints the median, the 99th percentile and the most of the seconds that a push takes, and
 * their mean, once every window is full. Nothing but the pushes is timed. */
#include "speechfeat.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLES 160
#define TICK_MICROSECONDS 10000
#define START_TICKS 700 /* cmvn's window */
#define TICKS 1000

static int compare(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* In random order, as after a day of coming and going, so that neighbours are apart in memory. */
static void join_all(SpeechfeatStreams *streams, int count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree int *order = g_new0(int, count);
    for (int i = 0; i < count; i++) {
        const int place = g_rand_int_range(random, 0, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    const gint16 silence[3 * SAMPLES] = {0};
    for (int i = 0; i < count; i++) {
        g_autoptr(SpeechfeatInput) like =
            speechfeat_input_new_samples(NULL, 0, SPEECHFEAT_S16, 1, 16000);
        const gint64 number = order[i], length = g_rand_int_range(random, SAMPLES, 3 * SAMPLES);
        gint64 rows;
        g_assert_true(speechfeat_streams_join(streams, number, like, NULL));
        speechfeat_block_release(speechfeat_streams_push(
            streams, 1, &number, &(const void *){silence}, &length, NULL, &rows, NULL));
    }
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 4);
    const int count = (int)g_ascii_strtoll(argv[2], NULL, 10);
    g_autofree char *speech = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(argv[3], &speech, &size, NULL));
    g_autoptr(SpeechfeatLine) line =
        speechfeat_line_new(argv[1], (const char *[]){"backend=cpu", NULL}, NULL);
    g_autoptr(SpeechfeatStreams) streams = speechfeat_streams_new(line);
    join_all(streams, count);

    const gsize chunk_size = SAMPLES * sizeof(gint16), chunk_count = size / chunk_size;
    g_autofree char *chunks = g_malloc_n(count, chunk_size);
    g_autofree const void **data = g_new(const void *, count);
    g_autofree gint64 *lengths = g_new(gint64, count), *rows = g_new(gint64, count);
    double seconds[TICKS], sum = 0;
    for (int tick = -START_TICKS; tick < TICKS; tick++) {
        const gint64 due = g_get_monotonic_time() + TICK_MICROSECONDS;
        for (int i = 0; i < count; i++) {
            const gsize chunk = (37 * (gsize)i + START_TICKS + tick) % chunk_count;
            data[i] = memcpy(chunks + i * chunk_size, speech + chunk * chunk_size, chunk_size);
            lengths[i] = SAMPLES;
        }
        const gint64 start = g_get_monotonic_time();
        SpeechfeatBlock *block =
            speechfeat_streams_push(streams, count, NULL, data, lengths, NULL, rows, NULL);
        g_assert_nonnull(block);
        speechfeat_block_release(block);
        const gint64 end = g_get_monotonic_time();
        if (tick < 0)
            continue;
        g_assert_cmpint(rows[tick % count], ==, 1);
        sum += seconds[tick] = (double)(end - start) / G_USEC_PER_SEC;
        g_usleep(MAX(due - end, 0));
    }
    qsort(seconds, TICKS, sizeof(*seconds), compare);
    printf("%g %g %g %g\n", seconds[TICKS / 2], seconds[TICKS * 99 / 100], seconds[TICKS - 1],
           sum / TICKS);
    return 0;
}
