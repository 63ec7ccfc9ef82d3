#include "gst/formats/mvn.h"

#include "gst/formats/limits.h"
#include "gst/formats/lines.h"
#include "gst/system/file.h"

#define HEAD_BYTES 64

gboolean spf_is_mvn(const char *path)
{
    if (g_str_has_suffix(path, ".mvn"))
        return TRUE;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    gint64 size;
    g_auto(SpfFd) fd = spf_open_input(path, &size, NULL);
    char head[HEAD_BYTES] = "";
    return fd >= 0 && spf_read_at(fd, head, sizeof(head) - 1, 0) > 0 &&
           g_regex_match_simple("^(" SPF_UTF8_BOM ")?\\s*<(Nnet|Splice|AddShift)>\\s", head,
                                G_REGEX_RAW, 0);
}

/* Lines mean nothing in the format, so it is read as words. */
typedef struct {
    SpfLines *lines;
    char *rest; /* of the current line */
} Words;

/* NULL at the end. */
static const char *next_word(Words *words)
{
    const char *word = words->rest ? spf_next_field(&words->rest) : NULL;
    while (!word && (words->rest = spf_lines_next(words->lines)))
        word = spf_next_field(&words->rest);
    return word;
}

/* Reads the "[ ... ]" of a component. Its sizes and its learning rate come first, and add nothing.
 */
static gboolean read_vector(Words *words, const char *tag, GArray *values, GError **error)
{
    const char *word;
    double value;
    while ((word = next_word(words)) && !g_str_equal(word, "["))
        if (!spf_parse_number(word, &value) && !g_str_equal(word, "<LearnRateCoef>"))
            return spf_lines_throw(words->lines, error, "expected the '[' of %s, not '%.40s'", tag,
                                   word);
    while ((word = next_word(words)) && !g_str_equal(word, "]")) {
        if (!spf_parse_number(word, &value))
            return spf_lines_throw(words->lines, error, "'%.40s' in %s is not a finite number",
                                   word, tag);
        g_array_append_val(values, value);
    }
    return word || spf_throw(error, SPF_ERROR_FORMAT, "it is cut short, within %s", tag);
}

/* FunASR writes a <Splice> that takes each frame alone. */
static gboolean read_splice(Words *words, GError **error)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(double));
    if (!read_vector(words, "<Splice>", offsets, error))
        return FALSE;
    if (offsets->len != 1 || g_array_index(offsets, double, 0) != 0)
        return spf_lines_throw(words->lines, error,
                               "<Splice> must be [ 0 ]; stack frames with the splice element");
    return TRUE;
}

static gboolean read_components(Words *words, GArray *shifts, GArray *scales, GError **error)
{
    for (const char *tag; (tag = next_word(words));) {
        gboolean ok = TRUE;
        if (g_str_equal(tag, "<Splice>"))
            ok = read_splice(words, error);
        else if (g_str_equal(tag, "<AddShift>") && !shifts->len && !scales->len)
            ok = read_vector(words, tag, shifts, error);
        else if (g_str_equal(tag, "<Rescale>") && !scales->len)
            ok = read_vector(words, tag, scales, error);
        else if (!g_strv_contains((const char *[]){"<Nnet>", "</Nnet>", "<!EndOfComponent>", NULL},
                                  tag))
            ok =
                spf_lines_throw(words->lines, error,
                                "expected one <AddShift> and then one <Rescale>, not '%.40s'", tag);
        if (!ok)
            return FALSE;
    }
    return TRUE;
}

gboolean spf_mvn_read(const char *path, SpfMatrix *stats, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    g_autoptr(GArray) shifts = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) scales = g_array_new(FALSE, FALSE, sizeof(double));
    if (!lines || !read_components(&(Words){.lines = lines}, shifts, scales, error))
        return FALSE;
    const guint dim = shifts->len;
    if (!dim || dim > SPF_MAX_COLUMNS || scales->len != dim)
        return spf_throw(
            error, SPF_ERROR_FORMAT,
            "<AddShift> and <Rescale> need a value for each column, but have %u and %u", dim,
            scales->len);

    double *sums = g_new0(double, 2 * ((gsize)dim + 1)), *squares = sums + dim + 1;
    *stats = (SpfMatrix){.rows = 2, .columns = (int)dim + 1, .values = sums};
    sums[dim] = 1;
    for (guint c = 0; c < dim; c++) {
        const double mean = -g_array_index(shifts, double, c);
        const double scale = g_array_index(scales, double, c);
        if (scale <= 0)
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "<Rescale> must be above 0, but is %g for column %u", scale, c);
        sums[c] = mean;
        squares[c] = mean * mean + 1 / (scale * scale);
    }
    return TRUE;
}
