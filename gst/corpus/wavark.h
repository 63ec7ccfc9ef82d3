/* A Kaldi archive of WAV files, as wav-copy writes it, as a catalogue. */
#pragma once

#include "gst/corpus/catalogue.h"

gboolean spf_wavark_matches(const char *path);
SpfCatalogue *spf_wavark_read(const char *path, GError **error);
