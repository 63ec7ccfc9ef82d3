/* From the end of min-silence to an utterance's Whisper features. endpointing.py runs it.
 *
 *   benchendpoint SECONDS ROUNDS SPEECH.raw
 *
 * For each round it prints the utterance's seconds, and the seconds from the arrival of the buffer
 * that completes its pause to the departure of its features. */
#include "speechfeat.h"

#include <gst/app/gstappsrc.h>
#include <stdio.h>
#include <stdlib.h>

#define LINE                                                                                       \
    "appsrc name=in is-live=true format=time "                                                     \
    "caps=audio/x-raw,format=S16LE,rate=16000,channels=1,layout=interleaved ! endpointer "         \
    "! fbank preset=whisper pad-duration=30 name=out"
#define TICK_BYTES 320
#define TICK_SECONDS 0.01
#define TICKS_A_SECOND 100

/* Both probes run on the streaming thread. */
static GstClockTime arrival, delay;

static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer is_output)
{
    if (is_output)
        delay = gst_util_get_timestamp() - arrival;
    else
        arrival = gst_util_get_timestamp();
    return GST_PAD_PROBE_OK;
}

static GstElement *watch(SpeechfeatReader *reader, const char *name, gboolean is_output)
{
    GstElement *element =
        gst_bin_get_by_name(GST_BIN(speechfeat_reader_get_pipeline(reader)), name);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, GINT_TO_POINTER(is_output), NULL);
    return element;
}

static void push(GstElement *input, const char *tick)
{
    gst_app_src_push_buffer(GST_APP_SRC(input), gst_buffer_new_memdup(tick, TICK_BYTES));
}

int main(int argc, char **argv)
{
    static const char silence[TICK_BYTES];
    g_autofree char *speech = NULL;
    gsize size = 0;
    g_assert_true(argc == 4 && g_file_get_contents(argv[3], &speech, &size, NULL));
    const gsize ticks = strtoul(argv[1], NULL, 10) * TICKS_A_SECOND;
    g_assert_true(ticks * TICK_BYTES <= size);
    g_autoptr(SpeechfeatReader) reader = speechfeat_reader_open(LINE, NULL);
    g_assert_nonnull(reader);
    g_autoptr(GstElement) input = watch(reader, "in", FALSE), output = watch(reader, "out", TRUE);
    speechfeat_reader_wait(reader, 0);

    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        for (gsize i = 0; i < ticks; i++)
            push(input, speech + i * TICK_BYTES);
        /* The pause comes in real time, so that the caches are as cold as they would be. */
        while (!speechfeat_reader_wait(reader, TICK_SECONDS))
            push(input, silence);
        g_autoptr(SpeechfeatBlock) block = speechfeat_reader_next(reader, NULL);
        g_assert_nonnull(block);
        printf("%f %f\n",
               speechfeat_block_get_number(block, "end") -
                   speechfeat_block_get_number(block, "start"),
               (double)delay / GST_SECOND);
    }
    return 0;
}
