/* What made an output: each element of the line, with its settings and its back end. The journal
 * compares it before a run is resumed, and the manifest records it. */
#pragma once

#include <glib-object.h>

/* The setting of a source that changes with its list. */
#define SPF_LIST_DIGEST "list-digest"
#define SPF_BANK_DIGEST "bank-digest"
#define SPF_CUFFT_SETTING "cufft"

typedef struct {
    const char *name;    /* static */
    GValue value;        /* of a type that an option can have */
    char *text;          /* as the journal spells the value; NULL if a resumed run may change it */
    gboolean incidental; /* statistics that were made with another value still fit */
    gboolean implied;    /* the journal leaves it out, as one from an earlier release does */
} SpfRecordedSetting;

typedef struct {
    const char *element; /* the factory's name */
    const char *backend; /* NULL if it computes nothing; the strings last for ever */
    const char *cufft;   /* its version and the model of card, if it is used */
    gboolean on_gpu;
    gboolean is_front_end, shapes_features; /* it makes features; it changes what they mean */
    gboolean is_foreign;                    /* another project's, and it may change the data */
    GArray *settings;                       /* SpfRecordedSetting */
} SpfRecordedElement;

/* An array of SpfRecordedElement, from the source on. */
typedef GArray SpfProvenance;

SpfProvenance *spf_provenance_new(void);
/* Appends an element without settings. The result lasts until the next call. */
SpfRecordedElement *spf_provenance_add(SpfProvenance *provenance, const char *element);
guint spf_provenance_count(const SpfProvenance *provenance, const char *element);
/* The index of the next element of this name, from `first` on; or -1. */
gint64 spf_provenance_find(const SpfProvenance *provenance, const char *element, guint first);
/* NULL if it has no such setting. */
const GValue *spf_recorded_value(const SpfRecordedElement *element, const char *name);

/* All that decides the output's bytes, as "element.name=value" lines. */
char *spf_provenance_to_lines(const SpfProvenance *provenance, gboolean with_foreign);
