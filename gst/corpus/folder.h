/* A folder of audio files as a catalogue. */
#pragma once

#include "gst/corpus/catalogue.h"

/* The audio files in and below a folder, by their endings, in byte order of their paths. A key is
 * the file's name without its ending or, if those are not unique, its path within the folder with
 * '-' for '/'. Files that differ only in their ending keep it. Other files give a warning.
 * A folder without any audio gives SPF_ERROR_CODEC. */
SpfCatalogue *spf_folder_read(const char *folder, GError **error);

/* Whether a file's name has an ending of audio or video. */
gboolean spf_is_audio_name(const char *name);
/* Puts '_' for every byte that a key cannot hold, and returns its argument. */
char *spf_mend_key(char *key);
/* A path's last part without its ending, mended. */
char *spf_key_from_path(const char *path);
