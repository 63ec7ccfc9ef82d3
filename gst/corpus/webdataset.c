/* WebDataset's tars, such as train-{000..127}.tar with d/u1.flac, d/u1.txt and d/u1.json. */
#include "gst/corpus/tarsamples.h"

static gboolean matches(const SpfGlance *glance)
{
    return spf_is_tar_name(glance->path) && !glance->lines->len;
}

static gboolean read_tars(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    return spf_read_tar_samples(listing, paths, SPF_KEY_TO_FIRST_DOT, error);
}

const SpfKind spf_webdataset_kind = {
    .matches = matches,
    .in_folder = (const char *const[]){"*.tar", "*.tar.gz", "*.tgz", NULL},
    .read = read_tars,
};
