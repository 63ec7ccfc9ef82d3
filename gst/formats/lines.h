/* The one reader of lists and conf files. It takes LF, CRLF or CR, a byte order mark, UTF-16, blank
 * lines, tabs, spaces at either end and a missing final newline. */
#pragma once

#include "gst/system/error.h"

#define SPF_UTF8_BOM "\xef\xbb\xbf"

/* The text is cut up in place, so lines and fields live as long as this does. */
typedef struct {
    char *path;
    char *text, *next;
    guint number;     /* of the line last returned */
    const char *line; /* where that begins */
} SpfLines;

SpfLines *spf_lines_open(const char *path, GError **error);
/* Takes over some whole lines of a file. `count` is the number of those before, and is moved on. */
SpfLines *spf_lines_new(const char *path, GString *text, guint *count, GError **error);
/* Whether a file's first bytes, which end with NUL, are the mark of UTF-16. */
gboolean spf_is_utf16(const char *text);
void spf_lines_free(SpfLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfLines, spf_lines_free)

/* The next line that is not blank, trimmed, or NULL at the end. */
char *spf_lines_next(SpfLines *lines);
/* The same, but for any line, and with its blanks. */
char *spf_lines_next_whole(SpfLines *lines);
/* Cuts the first field off a line and returns it, or NULL if nothing is left. */
char *spf_next_field(char **line);
/* The same for a field that must be there and be a valid key. */
char *spf_lines_key(const SpfLines *lines, char **line, const char *what, GError **error);

/* Sets an error about the current line, and gives FALSE. */
#define spf_lines_throw(lines, error, ...) (spf_lines_set_error(lines, error, __VA_ARGS__), FALSE)
void spf_lines_set_error(const SpfLines *lines, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The name of a character in the text that looks like a space but separates nothing, or NULL. */
const char *spf_find_false_space(const char *text, gsize size);
/* Adds to an error that this text holds such a character, if it does. */
void spf_blame_false_space(const char *text, gsize size, GError **error);

gboolean spf_check_key(const char *key, GError **error);
/* A finite number with a decimal point, whatever the locale. */
gboolean spf_parse_number(const char *text, double *value);

/* Skips the "ark:" or "scp,p:" of a Kaldi specifier. `is_scp`, which may be NULL, is set if there
 * is one. */
const char *spf_skip_specifier(const char *location, gboolean *is_scp);

/* Reads "key number" lines into a table from strings to pointers to doubles. */
GHashTable *spf_read_number_table(const char *path, GError **error);
