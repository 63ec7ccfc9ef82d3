/* The options that all writers have. */
#pragma once

#include "gst/engine/settings.h"
#include "gst/store/ledger.h"

typedef enum {
    SPF_FINISH_AUTO,
    SPF_FINISH_EOS,
    SPF_FINISH_SIGNAL,
} SpfFinish;

typedef struct {
    SpfSettings head;
    const char *location; /* each writer describes this one itself */
    const char *key;
    SpfFinish finish;
    SpfLedgerOptions ledger;
} SpfWriterSettings;

extern const SpfOption spf_writer_options[];
