/* What a caller gives a line. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/item.h"

/* Reads or decodes an input, or wraps the caller's memory. A fault goes into the item. `line` is as
 * for spf_item_load(). */
void spf_input_load(const SpeechfeatInput *input, const SpfLine *line, SpfItem *item);
/* The utterance and the format of an input in memory, without its data or its length. */
gboolean spf_input_describe(const SpeechfeatInput *input, SpfItem *item, GError **error);

/* The samples or features of an input in memory that has any, or else NULL. */
const void *spf_input_memory(const SpeechfeatInput *input);
/* Whether that is aligned as its values are. */
gboolean spf_input_is_aligned(const SpeechfeatInput *input);

/* A caller's description of samples. It may have any channels and any rate, until it is checked. */
SpfFormat spf_samples_format(SpeechfeatSampleFormat format, int channels, int rate);
gboolean spf_samples_check_format(const SpfFormat *format, GError **error);
/* A caller's path, in a form that no reader takes for standard input. */
const char *spf_plain_path(const char *path);

/* The caller's memory as a buffer that is never written to, or NULL for none. */
GstBuffer *spf_buffer_borrow(const void *data, gsize size);
