#include "gst/system/suggest.h"

#define LONGEST_WORD 80
/* A name is near if less than this share of it has to change. */
#define FARTHEST 0.5

/* The fewest letters to insert, remove or replace, as a share of the longer word. */
static double distance(const char *word, const char *name)
{
    const gsize length = MIN(strlen(word), LONGEST_WORD);
    gsize row[LONGEST_WORD + 1];
    for (gsize i = 0; i <= length; i++)
        row[i] = i;
    for (const char *letter = name; *letter; letter++) {
        gsize diagonal = row[0]++;
        for (gsize i = 1; i <= length; i++) {
            const gsize replaced = diagonal + (g_ascii_tolower(word[i - 1]) != *letter);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return (double)row[length] / (double)MAX(length, strlen(name));
}

char *spf_suggest(const char *word, const GPtrArray *names)
{
    const char *nearest = NULL;
    double least = FARTHEST;
    for (guint i = 0; i < names->len; i++) {
        double share = distance(word, names->pdata[i]);
        /* A part of a name, such as "bins", is a better guess than its distance says. */
        if (strlen(word) > 2 && strstr(names->pdata[i], word))
            share /= 2;
        if (share < least) {
            least = share;
            nearest = names->pdata[i];
        }
    }
    return nearest ? g_strdup_printf("; did you mean '%s'?", nearest) : g_strdup("");
}
