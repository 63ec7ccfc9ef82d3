/* Entries of wav.scp that are commands. The stand-ins for Kaldi's scripts have their own, in
 * tools/recipe/copies.py, which says why. */
#pragma once

#include <glib.h>

/* The wav.scp entry for the audio of another entry after some effects of SoX. */
char *spf_wav_entry_with_effects(const char *entry, const char *effects);
/* A word for the shell, in quotes if it needs them. */
char *spf_shell_word(const char *text);
