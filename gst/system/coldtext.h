/* Holds strings that are seldom read, such as a long list's transcripts. Beyond the first blocks
 * they move to a temporary file that is mapped in their place, so they keep their addresses and
 * take memory only while they are in use. Where no such file can be made, they stay in memory. */
#pragma once

#include <glib.h>

typedef struct SpfColdText SpfColdText;

SpfColdText *spf_cold_text_new(void);
void spf_cold_text_free(SpfColdText *store);

/* Copies `length` bytes and ends them with NUL. NULL if there is no memory. */
const char *spf_cold_text_add(SpfColdText *store, const char *text, gsize length);
