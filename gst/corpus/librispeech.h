/* LibriSpeech's folders: SPEAKER/CHAPTER/SPEAKER-CHAPTER-NNNN.flac, and for each chapter a
 * SPEAKER-CHAPTER.trans.txt of "key transcript" lines. */
#pragma once

#include "gst/corpus/catalogue.h"

SpfCatalogue *spf_librispeech_read(const char *folder, GError **error);
