/* Fills a catalogue from records, such as the lines of a manifest or the samples of a tar. A kind
 * of list only says what each record means; this gives it a key, fields and a place, and turns a
 * bad one into an entry with a fault. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/corpus/glance.h"
#include "gst/corpus/listoptions.h"
#include "gst/corpus/naming.h"
#include "gst/formats/limits.h"
#include "gst/formats/tar.h"

typedef struct {
    SpfCatalogue *catalogue;
    SpfListOptions options; /* a kind sets to NULL any file that it reads itself */
    gpointer data;          /* the kind's own */

    /* The record that is being read. The draft's segment and transforms may point to these. */
    SpfDraft draft;
    SpfSegment segment;
    SpfTransform transforms[SPF_MAX_TRANSFORMS + 1];
    gboolean is_dropped; /* it gives no entry */

    /*< private >*/
    SpfNaming *naming;
    gboolean has_made_key, has_text;
    guint keyless; /* bad records so far that gave no key */
    GString *speaker;
    GHashTable *folders; /* of relative paths, to whether they start from the list's */
    GHashTable *tars;
} SpfListing;

/* A kind of list that is read this way. */
typedef struct {
    gboolean (*matches)(const SpfGlance *glance);
    const char *const *in_folder; /* its files in a folder, as for spf_find_in_folder() */
    gboolean (*read)(SpfListing *listing, const GPtrArray *paths, GError **error);
} SpfKind;

extern const SpfKind spf_audiofolder_kind, spf_commonvoice_kind, spf_lhotse_kind, spf_nemo_kind,
    spf_webdataset_kind, spf_wenet_kind;

SpfCatalogue *spf_listing_read(const SpfKind *kind, const char *location, const GPtrArray *paths,
                               SpfListOptions *options, GError **error);

/* Says what a record means, with the functions further down. An error is a fault of its utterance,
 * unless its code is SPF_ERROR_SETTINGS. */
typedef gboolean (*SpfParseFunc)(SpfListing *listing, const SpfNode *record, GError **error);

gboolean spf_listing_read_json(SpfListing *listing, const char *path, SpfParseFunc parse,
                               GError **error);
gboolean spf_listing_read_delimited(SpfListing *listing, const char *path,
                                    const SpfDialect *dialect, SpfParseFunc parse, GError **error);
/* Around a record from anywhere else. `fault` may be NULL, and is taken. */
void spf_listing_begin(SpfListing *listing, const char *list, guint line);
gboolean spf_listing_end(SpfListing *listing, GError *fault, GError **error);

/* A key that the list states. It must be unique. */
gboolean spf_listing_set_key(SpfListing *listing, const char *key, GError **error);
/* A key that is made from a name. One that is taken is changed, as naming.h says. */
gboolean spf_listing_make_key(SpfListing *listing, const char *name, GError **error);
/* The same from a path's last part without its ending, and a suffix. */
gboolean spf_listing_make_file_key(SpfListing *listing, const char *path, const char *suffix,
                                   GError **error);

typedef enum {
    SPF_FROM_LIST,            /* a relative path starts from the list's folder */
    SPF_FROM_LIST_OR_WORKING, /* or from the working directory, if only that has the file */
    SPF_FROM_WORKING_OR_LIST,
} SpfPathRule;

/* Refuses a URL. Release the result with g_free(). */
char *spf_listing_resolve(SpfListing *listing, const char *path, SpfPathRule rule, GError **error);
gboolean spf_listing_set_file(SpfListing *listing, const char *path, SpfPathRule rule,
                              GError **error);
void spf_listing_set_command(SpfListing *listing, const char *command);
gboolean spf_listing_set_member(SpfListing *listing, const char *tar, const SpfMember *member,
                                GError **error);
/* The same for the first of some names that a tar has. Its index is kept until the list ends. */
gboolean spf_listing_find_member(SpfListing *listing, const char *tar, const char *const *names,
                                 GError **error);
void spf_listing_set_segment(SpfListing *listing, SpfSegment segment);

/* The usual names of a transcript and of a speaker also give those. */
gboolean spf_listing_add_field(SpfListing *listing, const char *name, const char *value,
                               GError **error);
/* Adds the members of an object, which may be NULL, but for those that the kind has `used`. */
gboolean spf_listing_add_fields(SpfListing *listing, const SpfNode *object, const char *const *used,
                                GError **error);
/* Believes a member "duration", if it is a number, in a kind that does not define one. */
void spf_listing_guess_duration(SpfListing *listing, const SpfNode *object);

/* Fails if the path is a URL. */
gboolean spf_refuse_url(const char *path, GError **error);
