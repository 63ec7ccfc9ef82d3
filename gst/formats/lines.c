#include "gst/formats/lines.h"

#include "gst/formats/limits.h"
#include "gst/system/file.h"

#include <math.h>

#define BLANKS " \t\v\f"

static GString *read_all(const char *path, GError **error)
{
    gint64 size;
    g_auto(SpfFd) fd = spf_open_input(path, &size, error);
    if (fd < 0)
        return NULL;

    g_autoptr(GString) text = g_string_sized_new(CLAMP(size, 0, 1 << 28));
    char block[1 << 16];
    for (gssize count; (count = spf_read_some(fd, block, sizeof(block), NULL));) {
        if (count < 0) {
            spf_set_errno_error(error, SPF_ERROR_READ, "cannot read '%s'", path);
            return NULL;
        }
        g_string_append_len(text, block, count);
        /* Stop early at what is plainly no list, such as /dev/zero. */
        if (text->len > SPF_MAX_TEXT_BYTES || memmem(block, count, "\0\0\0\0", 4)) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                        "'%s' is not a text file of at most 4 GiB", path);
            return NULL;
        }
    }
    return g_steal_pointer(&text);
}

static gboolean check_text(const SpfLines *lines, gsize size, guint *count, GError **error)
{
    for (const char *line = lines->text; line < lines->text + size;) {
        const gsize length = strcspn(line, "\r\n");
        ++*count;
        if (length > SPF_MAX_LINE_BYTES)
            return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: the line is longer than %d MiB",
                             lines->path, *count, SPF_MAX_LINE_BYTES >> 20);
        line += length;
        if (!*line)
            return line == lines->text + size ||
                   spf_throw(error, SPF_ERROR_FORMAT,
                             "%s:%u: there is a NUL byte, so this is not text; save it as UTF-8",
                             lines->path, *count);
        line += 1 + (line[0] == '\r' && line[1] == '\n');
    }
    return TRUE;
}

gboolean spf_is_utf16(const char *text)
{
    return strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0;
}

SpfLines *spf_lines_new(const char *path, GString *text, guint *count, GError **error)
{
    gsize size = text->len;
    g_autoptr(SpfLines) lines = g_new0(SpfLines, 1);
    lines->path = g_strdup(path);
    lines->text = g_string_free(text, FALSE);
    lines->number = *count;
    if (!*count && spf_is_utf16(lines->text)) {
        g_autofree char *wide = lines->text;
        lines->text = g_convert(wide, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
        if (!lines->text) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT, "'%s' is damaged UTF-16", path);
            return NULL;
        }
    }
    lines->line = lines->next = lines->text;
    return check_text(lines, size, count, error) ? g_steal_pointer(&lines) : NULL;
}

SpfLines *spf_lines_open(const char *path, GError **error)
{
    GString *text = read_all(path, error);
    return text ? spf_lines_new(path, text, &(guint){0}, error) : NULL;
}

void spf_lines_free(SpfLines *lines)
{
    g_free(lines->path);
    g_free(lines->text);
    g_free(lines);
}

/* Cuts off the next line, and gives its length. */
static char *cut_line(SpfLines *lines, gsize *length)
{
    if (!*lines->next)
        return NULL;
    char *line = lines->next, *end = line + strcspn(line, "\r\n");
    lines->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    lines->number++;
    lines->line = line;
    *end = '\0';
    /* Lists that were joined with cat have marks in the middle too. */
    if (strncmp(line, SPF_UTF8_BOM, strlen(SPF_UTF8_BOM)) == 0)
        line += strlen(SPF_UTF8_BOM);
    *length = end - line;
    return line;
}

char *spf_lines_next_whole(SpfLines *lines)
{
    return cut_line(lines, &(gsize){0});
}

char *spf_lines_next(SpfLines *lines)
{
    gsize length;
    for (char *line; (line = cut_line(lines, &length));) {
        while (length > 0 && strchr(BLANKS, line[length - 1]))
            line[--length] = '\0';
        if (length > 0)
            return line + strspn(line, BLANKS);
    }
    return NULL;
}

const char *spf_find_false_space(const char *text, gsize size)
{
    static const struct {
        const char *bytes, *name;
    } spaces[] = {
        {"\u00a0", "a no-break space (U+00A0)"},
        {"\u202f", "a narrow no-break space (U+202F)"},
        {"\u3000", "an ideographic space (U+3000)"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(spaces); i++)
        if (memmem(text, size, spaces[i].bytes, strlen(spaces[i].bytes)))
            return spaces[i].name;
    return NULL;
}

void spf_blame_false_space(const char *text, gsize size, GError **error)
{
    const char *name = spf_find_false_space(text, size);
    if (!name || !error)
        return;
    g_autofree char *message = (*error)->message;
    (*error)->message = g_strdup_printf(
        "%s; the line holds %s, but only spaces and tabs separate fields", message, name);
}

void spf_lines_set_error(const SpfLines *lines, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT, "%s:%u: %s", lines->path, lines->number, what);
    spf_blame_false_space(lines->line, lines->next - lines->line, error);
}

char *spf_next_field(char **line)
{
    char *field = *line, *end = field + strcspn(field, BLANKS);
    *line = end + strspn(end, BLANKS);
    *end = '\0';
    return *field ? field : NULL;
}

char *spf_lines_key(const SpfLines *lines, char **line, const char *what, GError **error)
{
    char *key = spf_next_field(line);
    if (!key)
        (void)spf_lines_throw(lines, error, "the %s is missing", what);
    else if (spf_check_key(key, error))
        return key;
    else
        g_prefix_error(error, "%s:%u: ", lines->path, lines->number);
    return NULL;
}

gboolean spf_check_key(const char *key, GError **error)
{
    const guchar *end = (const guchar *)key;
    while (*end > ' ' && *end != 0x7f && *end != 0xff)
        end++;
    if (end - (const guchar *)key > SPF_MAX_KEY_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT, "a key is longer than %d bytes",
                         SPF_MAX_KEY_BYTES);
    if (*key && !*end)
        return TRUE;
    g_autofree char *shown = g_strescape(key, NULL);
    return spf_throw(
        error, SPF_ERROR_FORMAT,
        "'%.80s' cannot be a key: it must not be empty, or hold spaces or control bytes", shown);
}

/* Up to 15 digits and a power of ten are exact, so their quotient is what strtod() gives. */
static gboolean parse_plain_decimal(const char *text, double *value)
{
    guint64 digits = 0, scale = 0;
    int count = 0;
    for (; *text && count <= 15; text++) {
        if (*text == '.' && !scale) {
            scale = 1;
        } else if (*text >= '0' && *text <= '9') {
            digits = 10 * digits + (*text - '0');
            scale *= 10;
            count++;
        } else {
            return FALSE;
        }
    }
    *value = (double)digits / (double)MAX(scale, 1);
    return count > 0 && count <= 15;
}

gboolean spf_parse_number(const char *text, double *value)
{
    if (parse_plain_decimal(text, value))
        return TRUE;
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

const char *spf_skip_specifier(const char *location, gboolean *is_scp)
{
    static const char *const flags[] = {"ark", "scp", "t",   "b", "p",  "np", "s",
                                        "ns",  "cs",  "ncs", "o", "no", "bg", NULL};
    const char *colon = strchr(location, ':');
    if (!colon)
        return location;

    g_autofree char *head = g_strndup(location, colon - location);
    g_auto(GStrv) words = g_strsplit(head, ",", -1);
    for (char **word = words; *word; word++)
        if (!g_strv_contains(flags, *word))
            return location;
    const gboolean scp = g_strv_contains((const char *const *)words, "scp");
    if (scp == g_strv_contains((const char *const *)words, "ark"))
        return location;
    if (is_scp)
        *is_scp = scp;
    return colon + 1;
}

static gboolean read_numbers(SpfLines *lines, GHashTable *table, GError **error)
{
    for (char *line; (line = spf_lines_next(lines));) {
        const char *key = spf_lines_key(lines, &line, "key", error);
        double value;
        if (!key)
            return FALSE;
        if (!spf_parse_number(line, &value))
            return spf_lines_throw(lines, error, "%s must be followed by one number, not '%.80s'",
                                   key, line);
        if (!g_hash_table_insert(table, g_strdup(key), g_memdup2(&value, sizeof(value))))
            return spf_lines_throw(lines, error, "duplicate key %s", key);
    }
    return TRUE;
}

GHashTable *spf_read_number_table(const char *path, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(spf_skip_specifier(path, NULL), error);
    g_autoptr(GHashTable) table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return lines && read_numbers(lines, table, error) ? g_steal_pointer(&table) : NULL;
}
