/* Tells which kind of list a location of audio is, and reads it. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/corpus/listoptions.h"

/* Lists that disagree are an error. */
SpfCatalogue *spf_catalogue_read(const char *location, const SpfListOptions *options,
                                 GError **error);
