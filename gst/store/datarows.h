/* The utterances of a data directory, in the order of its files. */
#pragma once

#include "gst/store/inputlists.h"
#include "gst/store/journal.h"

typedef struct {
    const char *name; /* in the directory; it is the key, unless Kaldi's order needs another */
    const char *key, *speaker;
    /* The same without the prefix of a copy, such as "sp0.9-". */
    const char *original, *original_speaker;
    const char *listed;  /* its key in the input: the original, or what endpointer cut it from */
    const char *segment; /* if it was cut, its line of segments without the key; else NULL */
    gint64 offset, frames;
    double duration;
} SpfDataRow;

typedef struct {
    GArray *rows;
    GStringChunk *strings;
    double frame_shift; /* seconds; 0 if no record tells */
    gboolean has_copies, is_renamed;
} SpfDataRows;

#define FOR_EACH_ROW(row, table)                                                                   \
    for (SpfDataRow *row = (SpfDataRow *)(table)->rows->data;                                      \
         (row) && (row) < (SpfDataRow *)(table)->rows->data + (table)->rows->len; (row)++)

/* Fills zeroed rows with all that was written, sorted by name. */
gboolean spf_data_rows_read(SpfDataRows *rows, SpfJournal *journal, const SpfInputLists *lists,
                            GError **error);
void spf_data_rows_clear(SpfDataRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfDataRows, spf_data_rows_clear)

/* Kaldi needs the utterances in the order of their speakers too. */
gboolean spf_data_rows_follow_speakers(const SpfDataRows *rows);
/* Names them SPEAKER-KEY if that brings them into such an order, and says whether it has. */
gboolean spf_data_rows_rename(SpfDataRows *rows);
/* The name that the original of a copy has, or would have. */
char *spf_data_row_original_name(const SpfDataRows *rows, const SpfDataRow *row);
