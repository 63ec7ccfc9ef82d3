/* Planning a batch for a card. */
#pragma once

#include "gst/app/line.h"

/* Fails, with the remedy, unless a card can do all of the line. */
gboolean spf_app_line_check_plannable(const SpeechfeatLine *line, GError **error);
/* `memory` is as for the option max-device-memory. */
SpfBackend *spf_open_card(int device, gint64 memory, GError **error);
/* The same, with the memory that the line's first element may take. */
SpfBackend *spf_app_line_open_card(const SpeechfeatLine *line, int device, GError **error);

typedef struct {
    SpeechfeatInput *const *inputs;
    gint64 count;
    int device;
    SpfBackend *card;
    gboolean all_on_card; /* that has been checked, and need not be for each input */
    float pad_value;
} SpfBatchRequest;

SpeechfeatBatch *spf_plan_batch(SpeechfeatLine *line, const SpfBatchRequest *request,
                                GError **error);
