/* Tars in which the members with one key are an utterance: its audio, and its fields. */
#pragma once

#include "gst/corpus/listing.h"

typedef enum {
    SPF_KEY_TO_FIRST_DOT, /* of the member's last name, as in WebDataset */
    SPF_KEY_TO_LAST_DOT,  /* as in WeNet */
} SpfKeyRule;

/* Each path is a tar, or a text file that names one on each line. */
gboolean spf_read_tar_samples(SpfListing *listing, const GPtrArray *paths, SpfKeyRule rule,
                              GError **error);
