/* Counts the files of a folder or a tar that are not read, by their ending, for one warning. */
#pragma once

#include <glib.h>

GTree *spf_passed_over_new(void);
void spf_pass_over(GTree *counts, const char *name);
/* "3 files that are WHY: 1 .pcm, 2 .txt", or NULL if there are none. */
char *spf_describe_passed_over(GTree *counts, const char *why);
