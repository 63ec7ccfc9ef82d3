/* Tells which kind of list a location of audio is, and reads it. */
#pragma once

#include "gst/corpus/catalogue.h"

/* `location` is a Kaldi data directory, a wav.scp or a folder of audio files. `utt2spk` and
 * `segments` override those of a directory, and may be NULL. Lists that disagree are an error. */
SpfCatalogue *spf_catalogue_read(const char *location, const char *utt2spk, const char *segments,
                                 GError **error);
