#include "gst/formats/delimited.h"

#include "gst/formats/limits.h"
#include "gst/formats/linestream.h"

#include <csv.h>

#define BUFFER_STEP (64 << 10)

/* Gathers the cells of one row, which may take several lines. */
typedef struct {
    struct csv_parser parser;
    GPtrArray *cells;
    gboolean is_complete;
} Splitter;

static void add_cell(void *text, size_t length, void *data)
{
    Splitter *self = data;
    if (self->cells->len <= SPF_MAX_COLUMNS)
        g_ptr_array_add(self->cells, g_strndup(length ? text : "", length));
}

static void end_row(int terminator, void *data)
{
    ((Splitter *)data)->is_complete = TRUE;
}

static void init_splitter(Splitter *self, char delimiter, char quote)
{
    *self = (Splitter){.cells = g_ptr_array_new_with_free_func(g_free)};
    csv_init(&self->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_blk_size(&self->parser, BUFFER_STEP);
    csv_set_delim(&self->parser, delimiter);
    csv_set_quote(&self->parser, quote);
}

static void clear_splitter(Splitter *self)
{
    csv_free(&self->parser);
    g_clear_pointer(&self->cells, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Splitter, clear_splitter)

static void start_row(Splitter *self)
{
    csv_fini(&self->parser, NULL, NULL, NULL);
    g_ptr_array_set_size(self->cells, 0);
    self->is_complete = FALSE;
}

/* FALSE if a quote is out of place. */
static gboolean feed_line(Splitter *self, const char *line)
{
    const gsize length = strlen(line);
    return csv_parse(&self->parser, line, length, add_cell, end_row, self) == length &&
           csv_parse(&self->parser, "\n", 1, add_cell, end_row, self) == 1;
}

/* People leave the quotes in a cell as they are, as in: He said "no". That is clear where the row
 * ends with its line, and clearest where it has the right columns without any quoting. */
static gboolean feed_loosely(Splitter *self, const char *line, guint columns)
{
    start_row(self);
    csv_set_quote(&self->parser, '\0');
    feed_line(self, line);
    csv_set_quote(&self->parser, '"');
    if (self->cells->len == columns && *line != '"')
        return TRUE;

    start_row(self);
    csv_set_opts(&self->parser, CSV_REPALL_NL);
    feed_line(self, line);
    csv_set_opts(&self->parser, CSV_STRICT | CSV_REPALL_NL);
    return self->is_complete;
}

static char to_name_letter(char letter)
{
    return letter == ' ' ? '_' : g_ascii_tolower(letter);
}

/* Whether a header's cell gives this name. */
static gboolean gives_name(const char *cell, const char *name)
{
    while (*cell && to_name_letter(*cell) == *name)
        cell++, name++;
    return !*cell && !*name;
}

/* The names of the columns, if the line is a header, with the delimiter that shows it. */
static GPtrArray *split_header(const char *line, const SpfDialect *dialect, char *delimiter)
{
    for (const char *candidate = ",;\t"; *candidate; candidate++) {
        g_auto(Splitter) splitter;
        init_splitter(&splitter, *candidate, '"');
        feed_line(&splitter, line);
        gboolean found = FALSE;
        for (guint i = 0; splitter.is_complete && i < splitter.cells->len; i++) {
            for (char *c = g_strstrip(splitter.cells->pdata[i]); *c; c++)
                *c = to_name_letter(*c);
            found |= g_strv_contains(dialect->required, splitter.cells->pdata[i]);
        }
        *delimiter = *candidate;
        if (found)
            return g_ptr_array_ref(splitter.cells);
    }
    return NULL;
}

gboolean spf_is_header(const char *line, const SpfDialect *dialect)
{
    g_autoptr(GPtrArray) names = split_header(line, dialect, &(char){0});
    return names != NULL;
}

typedef struct {
    const char *path;
    const SpfDialect *dialect;
    SpfRowFunc take;
    gpointer data;
    GPtrArray *names; /* NULL before the header */
    Splitter splitter;
    GArray *nodes;
    guint first_line, last_line; /* of the row; the first is 0 between rows */
    gsize row_bytes;
} Reader;

static gboolean give(Reader *self, const SpfNode *root, const char *fault, GError **error)
{
    const SpfRow row = {.path = self->path, .line = self->first_line, .root = root, .fault = fault};
    const gboolean ok = (!root && !fault) || self->take(self->data, &row, error);
    start_row(&self->splitter);
    self->first_line = 0;
    self->row_bytes = 0;
    return ok;
}

static gboolean give_bad_quote(Reader *self, GError **error)
{
    g_autofree char *fault =
        g_strdup_printf("a quote is out of place or not closed, in lines %u to %u; put the cell in "
                        "quotes, and double those within it",
                        self->first_line, self->last_line);
    return give(self, NULL, fault, error);
}

/* A table without quoting that pandas has saved again has it in the cells with a quote. */
static void undo_quoting(char *cell)
{
    const gsize length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return;
    g_autoptr(GString) inside = g_string_new_len(cell + 1, (gssize)length - 2);
    guint quotes = 0;
    for (const char *c = inside->str; *c; c++)
        quotes += *c == '"';
    if (quotes > 0 && 2 * g_string_replace(inside, "\"\"", "\"", 0) == quotes)
        memcpy(cell, inside->str, inside->len + 1);
}

static gboolean give_cells(Reader *self, GError **error)
{
    char **cells = (char **)self->splitter.cells->pdata, **names = (char **)self->names->pdata;
    guint count = self->splitter.cells->len, filled = count;
    while (filled > 0 && !*cells[filled - 1])
        filled--;
    /* In any other row even an empty cell too many may mean that the columns have moved. */
    if (filled == 0)
        count = 0;
    if (count > self->names->len) {
        g_autofree char *fault = g_strdup_printf(
            "the row has %u cells, but the header has %u; does a cell hold the delimiter?", count,
            self->names->len);
        return give(self, NULL, fault, error);
    }

    gboolean is_empty = TRUE, is_header = TRUE; /* files that were joined have several */
    g_array_set_size(self->nodes, 1);
    for (guint i = 0; i < count; i++) {
        if (!csv_get_quote(&self->splitter.parser))
            undo_quoting(cells[i]);
        const SpfNode node = {.name = names[i],
                              .text = cells[i],
                              .length = strlen(cells[i]),
                              .span = 1,
                              .type = SPF_NODE_TEXT};
        is_empty &= !*cells[i];
        is_header = is_header && gives_name(cells[i], names[i]);
        if (*names[i])
            g_array_append_val(self->nodes, node);
    }
    SpfNode *root = &g_array_index(self->nodes, SpfNode, 0);
    *root = (SpfNode){.name = "", .text = "", .span = self->nodes->len, .type = SPF_NODE_OBJECT};
    return give(self, is_empty || is_header ? NULL : root, NULL, error);
}

static gboolean throw_no_header(const Reader *self, GError **error)
{
    return spf_throw(error, SPF_ERROR_FORMAT, "%s: no header with the column '%s' is at its start",
                     self->path, self->dialect->required[0]);
}

static gboolean take_header(Reader *self, const char *line, GError **error)
{
    char delimiter;
    if (self->last_line > SPF_MAX_TITLE_LINES)
        return throw_no_header(self, error);
    self->names = split_header(line, self->dialect, &delimiter);
    if (!self->names)
        return TRUE;
    const gboolean is_unquoted =
        self->dialect->is_unquoted && delimiter == '\t' && !strchr(line, '"');
    init_splitter(&self->splitter, delimiter, is_unquoted ? '\0' : '"');
    for (guint i = 0; i < self->names->len; i++) {
        guint first = i;
        const char *name = self->names->pdata[i];
        if (*name && i < SPF_MAX_FIELDS)
            g_ptr_array_find_with_equal_func(self->names, name, g_str_equal, &first);
        if (first != i)
            return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: two columns are called '%.80s'",
                             self->path, self->last_line, name);
    }
    return TRUE;
}

static gboolean take_line(Reader *self, const char *line, GError **error)
{
    if (!self->names)
        return take_header(self, line, error);
    if (!self->first_line)
        self->first_line = self->last_line;
    self->row_bytes += strlen(line) + 1;
    if (self->row_bytes > SPF_MAX_LINE_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "%s:%u: the row is longer than %d MiB; is a quote not closed?", self->path,
                         self->first_line, SPF_MAX_LINE_BYTES >> 20);
    if (!feed_line(&self->splitter, line) &&
        !(self->first_line == self->last_line &&
          feed_loosely(&self->splitter, line, self->names->len)))
        return give_bad_quote(self, error);
    return !self->splitter.is_complete || give_cells(self, error);
}

static gboolean read_rows(Reader *self, SpfLineStream *stream, GError **error)
{
    for (;;) {
        g_autoptr(SpfLines) block = NULL;
        if (!spf_line_stream_next(stream, &block, error))
            return FALSE;
        if (!block)
            break;
        for (const char *line; (line = spf_lines_next_whole(block));) {
            self->last_line = block->number;
            if (!take_line(self, line, error))
                return FALSE;
        }
    }
    if (!self->names)
        return throw_no_header(self, error);
    return !self->first_line || give_bad_quote(self, error);
}

gboolean spf_read_delimited(const char *path, const SpfDialect *dialect, SpfRowFunc take,
                            gpointer data, GError **error)
{
    g_autoptr(SpfLineStream) stream = spf_line_stream_open(path, error);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(SpfNode));
    Reader reader = {.path = path, .dialect = dialect, .take = take, .data = data, .nodes = nodes};
    const gboolean ok = stream && read_rows(&reader, stream, error);
    if (reader.names) {
        g_ptr_array_unref(reader.names);
        clear_splitter(&reader.splitter);
    }
    return ok;
}
