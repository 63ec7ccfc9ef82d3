/* The base class of the elements that read a corpus. A subclass makes the list and loads one entry.
 * This class owns the order, the workers, the utterance protocol, resuming and progress. */
#pragma once

#include "gst/base/pads.h"
#include "gst/corpus/schedule.h"
#include "gst/engine/options.h"
#include "gst/engine/utterance.h"
#include "gst/system/command.h"

G_BEGIN_DECLS

#define SPF_TYPE_SOURCE (spf_source_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfSource, spf_source, SPF, SOURCE, GstElement)

typedef struct {
    SpfSettings head;
    const char *utt2spk;
    gboolean skip_faults, allow_commands;
    double min_duration, max_duration;
    SpfOrder order;
    gint64 seed, epoch;
    const char *shard, *write_order;
    const char *const *keys;
    int threads;
} SpfSourceSettings;

extern const SpfOption spf_source_options[];

/* One entry, on its way from the list to the pad. */
typedef struct {
    guint number;
    gboolean shape_only; /* its data is not wanted */

    SpfFormat format;
    gint64 length;
    GstBuffer *buffer; /* all of it, unless it is so long that it has a `reader` */
    gpointer reader;
    GError *error;
} SpfItem;

struct _SpfSourceClass {
    GstElementClass parent;

    /* Makes the list. `streamed` is set for input that can only be read front to back. */
    SpfList *(*start)(SpfSource *self, gboolean *streamed, GError **error);
    void (*stop)(SpfSource *self);
    /* Fills in an item. Runs on any thread, and for many items at once. */
    void (*load)(SpfSource *self, SpfItem *item);

    /* The rest is optional. */

    /* Tells of each entry that will be loaded, before the first is. */
    void (*expect)(SpfSource *self, guint number);
    /* For items with a reader. */
    GstBuffer *(*read)(SpfSource *self, SpfItem *item, gint64 first, gint64 count, GError **error);
    void (*free_reader)(SpfSource *self, SpfItem *item);
    /* Loads the next item of streamed input, adding it to the list. FALSE at the end, or with
     * `error` set if the input is damaged. */
    gboolean (*next)(SpfSource *self, SpfItem *item, GError **error);
};

/* These hold from start() to stop(). */
gconstpointer spf_source_settings(SpfSource *self);
SpfList *spf_source_list(SpfSource *self);
const SpfAccess *spf_source_access(SpfSource *self);
/* Fails, with SPF_ERROR_LEFT_OUT, if the duration filters exclude this item's length. */
gboolean spf_source_admits(SpfSource *self, const SpfItem *item, GError **error);

/* Tells of every utterance that a run would send, with its length, by reading headers alone. One
 * that would be skipped has its reason and no format. For an element that is not running. */
typedef void (*SpfSurveyFunc)(const SpfUtterance *utterance, const SpfFormat *format,
                              gpointer data);
gboolean spf_source_survey(SpfSource *self, SpfSurveyFunc func, gpointer data, GError **error);

G_END_DECLS
