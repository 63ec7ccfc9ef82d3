/* Finds the name that a user may have meant. */
#pragma once

#include <glib.h>

/* "; did you mean 'NAME'?" for the nearest of `names`, or "" if none is near. */
char *spf_suggest(const char *word, const GPtrArray *names);
