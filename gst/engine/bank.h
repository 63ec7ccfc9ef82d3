/* A bank is a second corpus, whose clips an augmenter draws: noises or room responses. It gives any
 * part of a clip's first channel at any rate, reads little more than that, and keeps what it has
 * read. The samples do not depend on what was kept. Any number of threads may use it at once. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/engine/item.h"

typedef struct {
    const char *location;
    SpfListFormat format;
    gboolean allow_commands;
    gint64 max_memory;
    /* A clip of 16-bit samples that needs no change is given as it is, in half the memory. */
    gboolean gives_integers;
} SpfBankOptions;

typedef struct SpfBank SpfBank;

/* Fails unless it lists a clip. An audio file is a bank of one. */
SpfBank *spf_bank_open(const SpfBankOptions *options, GError **error);
void spf_bank_free(SpfBank *bank);

guint spf_bank_count(const SpfBank *bank);
const char *spf_bank_key(const SpfBank *bank, guint number);
/* Changes with its list, and with the size and time of any of its files. */
char *spf_bank_digest(const SpfBank *bank);

/* Of a clip in its file. */
typedef struct {
    gint64 length;
    int rate; /* 0 until the clip has been opened */
    gboolean is_mono_s16;
} SpfBankShape;

/* One thread's use of one clip. */
typedef struct {
    gint64 length;          /* at the rate that was asked for; it may be 0 */
    SpfSampleFormat format; /* SPF_F32 or SPF_S16 */
    /* Reading it decoded a whole recording, of which only a part was kept. */
    gboolean is_wasteful;

    /*< private >*/
    SpfBank *bank;
    guint number;
    int rate;
    SpfBankShape own;
    SpfSharedPlan *plan; /* from its own format to floats at that rate */
    SpfItem item;        /* only opened if need be */
} SpfBankClip;

/* Errors name the clip. It must be cleared even after one. */
gboolean spf_bank_clip_open(SpfBankClip *clip, SpfBank *bank, guint number, int rate,
                            GError **error);
/* The range must lie within the clip. */
gboolean spf_bank_clip_read(SpfBankClip *clip, gint64 first, gint64 count, void *samples,
                            GError **error);
void spf_bank_clip_clear(SpfBankClip *clip);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfBankClip, spf_bank_clip_clear)
