/* What the element suites share. With SPEECHFEAT_TEST_BACKEND set, every computing element runs on
 * that back end. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/base/protocol.h"

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>

#define AUDIO_CAPS "audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate=16000"
#define FEATURE_CAPS "application/x-speech-features,format=F32LE,dim=11,framerate=100/1"
#define FEATURE_ROW (11 * sizeof(float))

/* Of a file in pocketsphinx-testdata, or in SPEECHFEAT_TEST_SPEECH if that is set. */
char *speech_path(const char *name);
/* Real speech as AUDIO_CAPS, and features of it as FEATURE_CAPS. Each is `units` long. */
GBytes *speech(gsize units);
GBytes *speech_features(gsize units);

void use_test_backend(GstElement *bin_or_element);
/* A playing harness, with a bus, around one element of a launch line. It has sent these caps. */
GstHarness *harness_for(const char *line, const char *caps);
void end_harness(GstHarness *harness);

GstBuffer *slice(GBytes *bytes, gsize offset, gsize size);
/* Pushes everything in pieces of 1 to `largest` bytes, drawn from `seed`. */
void push_in_pieces(GstHarness *harness, GBytes *bytes, gsize largest, guint seed);
/* The bytes of all buffers that have come out. It checks that their times follow from their counts.
 */
GBytes *pull_all(GstHarness *harness);
/* The same for a whole stream through a new element. */
GBytes *process(const char *line, const char *caps, GBytes *input);

/* The text of the oldest message of a type on the element's bus, or NULL. */
char *pop_message(GstElement *element, GstMessageType type);

/* Runs one test case with the elements registered. */
int run_case(TCase *tests);
