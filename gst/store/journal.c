#include "gst/store/journal.h"

#include "gst/system/file.h"

#define MAGIC "speechfeat-journal"
#define VERSION "1"
#define BLOCK_BYTES (64 << 10)
#define MAX_FIELDS 7
/* Ends the boot line of a run whose settings include other projects' elements. */
#define WHOLE_LINE "whole-line"

static const char *const kinds[] = {"none", "corpus", "stream", "live"};

struct SpfJournal {
    char *path;
    int fd;
    gint64 size;
    GString *pending;
    SpfLayout layout;    /* the last that this run has noted */
    guint settled_holes; /* of the next record, that have their lines */
};

/* Reads lines of tab-separated fields. A line that was not finished counts as the end. */
typedef struct {
    SpfJournal *journal;
    GString *text;
    gsize next;
    gint64 offset; /* in the file, just past the line last read */
    char *fields[MAX_FIELDS];
    int count;
    char *truncated;  /* from a line that goes with the next */
    SpfLayout layout; /* from a line that goes with all that follow */
    SpfHoles holes;   /* from lines that go with the next record */
    char *holes_key;
    SpfExcerpt *excerpt; /* from a line that goes with the next record */
} Cursor;

static void clear_cursor(Cursor *cursor)
{
    if (cursor->text)
        g_string_free(cursor->text, TRUE);
    g_free(cursor->truncated);
    g_free(cursor->holes_key);
    spf_holes_clear(&cursor->holes);
    g_clear_pointer(&cursor->excerpt, spf_excerpt_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, clear_cursor)

static gboolean next_line(Cursor *c)
{
    char *end;
    if (!c->text)
        c->text = g_string_new(NULL);
    while (!(end = memchr(c->text->str + c->next, '\n', c->text->len - c->next))) {
        const gsize held = g_string_erase(c->text, 0, (gssize)c->next)->len;
        c->next = 0;
        g_string_set_size(c->text, held + BLOCK_BYTES);
        const gssize count =
            spf_read_at(c->journal->fd, c->text->str + held, BLOCK_BYTES, c->offset + (gint64)held);
        g_string_truncate(c->text, held + MAX(count, 0));
        if (count <= 0)
            return FALSE;
    }

    char *line = c->text->str + c->next;
    /* After a power cut, a block that never reached the disk reads as zeros. */
    if (memchr(line, '\0', end - line))
        return FALSE;
    *end = '\0';
    c->next += end + 1 - line;
    c->offset += end + 1 - line;
    for (c->count = 0; line && c->count < MAX_FIELDS;)
        c->fields[c->count++] = strsep(&line, "\t");
    return TRUE;
}

static gboolean is(const Cursor *c, const char *tag, int count)
{
    return c->count == count && g_str_equal(c->fields[0], tag);
}

static gint64 integer(const Cursor *c, int field)
{
    return g_ascii_strtoll(c->fields[field], NULL, 10);
}

static void read_holes(Cursor *c)
{
    SpfHoles *holes = &c->holes;
    if (is(c, "hole", 6)) {
        spf_holes_add(holes, (SpfStoredHole){.row = integer(c, 1),
                                             .rows = integer(c, 2),
                                             .time = MAX(integer(c, 3), 0),
                                             .duration = MAX(integer(c, 4), 0),
                                             .filled = integer(c, 5) != 0});
    } else if (is(c, "holes", 5) && holes->listed) {
        g_free(c->holes_key);
        c->holes_key = g_strdup(c->fields[1]);
        holes->count = MAX(integer(c, 2), holes->count);
        holes->closed = MAX(integer(c, 3), 0);
        holes->filled = MAX(integer(c, 4), 0);
    }
}

static gboolean pass_record(Cursor *c, SpfRecord record, SpfRecordFunc func, gpointer data,
                            GError **error)
{
    g_autoptr(SpfExcerpt) excerpt = g_steal_pointer(&c->excerpt);
    record.excerpt = excerpt;
    const gboolean ok = func(&record, data, error);
    spf_holes_clear(&c->holes);
    g_clear_pointer(&c->holes_key, g_free);
    return ok;
}

/* Passes the line on if it is a record. */
static gboolean visit(Cursor *c, SpfRecordFunc func, gpointer data, GError **error)
{
    g_autofree char *truncated = g_steal_pointer(&c->truncated);
    read_holes(c);
    if (is(c, "excerpt", 3) && !c->excerpt)
        c->excerpt = spf_excerpt_parse(c->fields[1], c->fields[2]);
    if (is(c, "truncated", 3))
        c->truncated = g_strcompress(c->fields[2]);
    if (is(c, "layout", 4)) {
        g_autofree char *kind = g_strcompress(c->fields[3]);
        c->layout = (SpfLayout){.dim = (int)integer(c, 1),
                                .frame_shift = g_ascii_strtod(c->fields[2], NULL)};
        g_strlcpy(c->layout.kind, kind, sizeof(c->layout.kind));
    }
    if (is(c, "skipped", 3)) {
        g_autofree char *reason = g_strcompress(c->fields[2]);
        return pass_record(c, (SpfRecord){.key = c->fields[1], .skipped = reason}, func, data,
                           error);
    }
    if (!is(c, "written", 7))
        return TRUE;
    const SpfRecord record = {.key = c->fields[1],
                              .speaker = c->fields[2],
                              .offset = integer(c, 3),
                              .end = integer(c, 4),
                              .rows = integer(c, 5),
                              .duration = g_ascii_strtod(c->fields[6], NULL),
                              .truncated = truncated,
                              .layout = c->layout,
                              .holes = c->holes_key ? &c->holes : NULL};
    return pass_record(c, record, func, data, error);
}

/* Writes that were never synced survive as long as the kernel that took them runs. */
static char *boot_id(void)
{
    char *id = NULL;
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL)
               ? g_strchomp(id)
               : g_uuid_string_random();
}

/* A later format may stand for a capture or for days of work, so it is never overwritten. */
static gboolean check_version(SpfJournal *self, GError **error)
{
    g_auto(Cursor) c = {.journal = self};
    if (!next_line(&c) || c.count < 2 || !g_str_equal(c.fields[0], MAGIC) ||
        g_str_equal(c.fields[1], VERSION))
        return TRUE;
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "'%s' was written by a later speechfeat (format %.20s, not " VERSION
                     "); go on with that one, or remove the file to start afresh",
                     self->path, c.fields[1]);
}

/* Takes the descriptor. */
static SpfJournal *new_journal(const char *path, int fd, GError **error)
{
    SpfJournal *self = g_new(SpfJournal, 1);
    *self = (SpfJournal){.path = g_strdup(path),
                         .fd = fd,
                         .size = lseek(fd, 0, SEEK_END),
                         .pending = g_string_new(NULL)};
    if (check_version(self, error))
        return self;
    spf_journal_close(self, TRUE);
    return NULL;
}

SpfJournal *spf_journal_open(const char *path, GError **error)
{
    const int fd = path ? spf_open_locked(path, error) : spf_open_temporary(error);
    return fd < 0 ? NULL : new_journal(path, fd, error);
}

void spf_journal_close(SpfJournal *self, gboolean keep)
{
    if (self->path && !keep)
        unlink(self->path);
    close(self->fd);
    g_string_free(self->pending, TRUE);
    g_free(self->path);
    g_free(self);
}

SpfRunKind spf_journal_kind(SpfJournal *self)
{
    g_auto(Cursor) c = {.journal = self};
    if (next_line(&c) && is(&c, MAGIC, 3))
        for (guint kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
            if (g_str_equal(c.fields[2], kinds[kind]))
                return kind;
    return SPF_RUN_NONE;
}

GStrv spf_journal_settings(SpfJournal *self)
{
    g_auto(Cursor) c = {.journal = self};
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    next_line(&c); /* the format */
    while (next_line(&c) && is(&c, "set", 2))
        g_strv_builder_add(lines, c.fields[1]);
    return g_strv_builder_end(lines);
}

/* Release 0.1.0 recorded only our own elements. */
static gboolean has_only_ours(SpfJournal *self)
{
    g_auto(Cursor) c = {.journal = self};
    while (next_line(&c))
        if (g_str_equal(c.fields[0], "boot"))
            return c.count == 2;
    return FALSE;
}

static gboolean differ_in(const char *before, const char *after, const char *setting)
{
    return strstr(before, setting) && strstr(after, setting) && !g_str_equal(before, after);
}

/* Earlier releases did not record it. */
static gboolean names_cufft(const char *line)
{
    const char *setting = strchr(line, '.');
    return setting && g_str_has_prefix(setting, "." SPF_CUFFT_SETTING "=");
}

gboolean spf_journal_matches(SpfJournal *self, const SpfProvenance *provenance, GError **error)
{
    g_auto(Cursor) c = {.journal = self};
    g_autofree char *settings = spf_provenance_to_lines(provenance, !has_only_ours(self));
    g_auto(GStrv) now = g_strsplit(settings, "\n", -1);
    next_line(&c); /* the format */

    /* A journal that ends within its settings has nothing to resume, or to contradict. */
    for (char **line = now; next_line(&c); line++) {
        const char *before = is(&c, "set", 2) ? c.fields[1] : "";
        if (*line && names_cufft(*line) && !names_cufft(before))
            line++;
        const char *after = *line ? *line : "";
        if (differ_in(before, after, "." SPF_LIST_DIGEST "="))
            return spf_throw(error, SPF_ERROR_SETTINGS, "the list has changed");
        if (differ_in(before, after, "." SPF_BANK_DIGEST "="))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "the bank of %.*s has changed, in its list or in the path, size or "
                             "time of a file",
                             (int)strcspn(after, "."), after);
        if (!g_str_equal(before, after))
            return spf_throw(error, SPF_ERROR_SETTINGS, "the settings have changed, from %s to %s",
                             *before ? before : "nothing", *after ? after : "nothing");
        if (!*before)
            break;
    }
    return TRUE;
}

gint64 spf_journal_last_checkpoint(SpfJournal *self, SpfRecordFunc intact, gpointer data)
{
    g_auto(Cursor) c = {.journal = self};
    g_autofree char *boot = boot_id();
    gint64 synced = 0, trusted = 0;
    gboolean same_boot = FALSE;

    while (next_line(&c) && visit(&c, intact, data, NULL)) {
        if (is(&c, "boot", 2) || is(&c, "boot", 3)) {
            same_boot = g_str_equal(c.fields[1], boot);
        } else if (is(&c, "checkpoint", 3)) {
            synced = integer(&c, 2) ? integer(&c, 1) : synced;
            trusted = same_boot ? integer(&c, 1) : synced;
        }
    }
    return trusted;
}

static gboolean throw_write(const SpfJournal *self, GError **error)
{
    return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s'",
                           self->path ? self->path : "a temporary file in TMPDIR");
}

gboolean spf_journal_flush(SpfJournal *self, GError **error)
{
    if (!spf_write_at(self->fd, self->pending->str, self->pending->len, self->size))
        return throw_write(self, error);
    self->size += (gint64)self->pending->len;
    g_string_truncate(self->pending, 0);
    return TRUE;
}

/* The cut is synced before any data is overwritten, so that after a power cut no old checkpoint can
 * vouch for new data. */
static gboolean cut(SpfJournal *self, gint64 size, GError **error)
{
    if (size < self->size && (ftruncate(self->fd, size) != 0 || fdatasync(self->fd) != 0))
        return throw_write(self, error);
    self->size = size;
    return TRUE;
}

static gboolean note_boot(SpfJournal *self, GError **error)
{
    g_autofree char *boot = boot_id();
    g_string_append_printf(self->pending, "boot\t%s\t" WHOLE_LINE "\n", boot);
    return spf_journal_flush(self, error);
}

gboolean spf_journal_restart(SpfJournal *self, SpfRunKind kind, const SpfProvenance *provenance,
                             GError **error)
{
    g_autofree char *settings = spf_provenance_to_lines(provenance, TRUE);
    g_auto(GStrv) lines = g_strsplit(settings, "\n", -1);
    g_string_printf(self->pending, MAGIC "\t" VERSION "\t%s\n", kinds[kind]);
    for (char **line = lines; *line && **line; line++)
        g_string_append_printf(self->pending, "set\t%s\n", *line);
    return cut(self, 0, error) && note_boot(self, error);
}

gboolean spf_journal_rewind(SpfJournal *self, gint64 checkpoint, GError **error)
{
    g_auto(Cursor) c = {.journal = self};
    while (next_line(&c))
        if (is(&c, "checkpoint", 3) && integer(&c, 1) == checkpoint)
            return cut(self, c.offset, error) && note_boot(self, error);
    return spf_throw(error, SPF_ERROR_FORMAT, "'%s' lacks the point to resume from", self->path);
}

static void note_layout(SpfJournal *self, const SpfLayout *layout)
{
    char shift[G_ASCII_DTOSTR_BUF_SIZE];
    if (layout->dim == self->layout.dim && layout->frame_shift == self->layout.frame_shift &&
        g_str_equal(layout->kind, self->layout.kind))
        return;
    g_autofree char *kind = g_strescape(layout->kind, NULL);
    g_string_append_printf(self->pending, "layout\t%d\t%s\t%s\n", layout->dim,
                           g_ascii_dtostr(shift, sizeof(shift), layout->frame_shift), kind);
    self->layout = *layout;
}

static void print_hole(GString *text, const SpfHoles *holes, guint index)
{
    const SpfStoredHole *hole = &g_array_index(holes->listed, SpfStoredHole, index);
    g_string_append_printf(text,
                           "hole\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT
                           "\t%" G_GINT64_FORMAT "\t%d\n",
                           hole->row, hole->rows, hole->time, hole->duration, hole->filled);
}

/* The last hole and the totals may still grow, so their lines go to `tail`. */
static void note_holes(SpfJournal *self, const SpfRecord *record, GString *tail)
{
    const SpfHoles *holes = record->holes;
    for (; self->settled_holes + 1 < holes->listed->len; self->settled_holes++)
        print_hole(self->pending, holes, self->settled_holes);
    print_hole(tail, holes, self->settled_holes);
    g_string_append_printf(
        tail, "holes\t%s\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT "\n",
        record->key, holes->count, holes->closed, holes->filled);
}

/* The draft lies beyond the journal's size. What comes next is never shorter, and overwrites it. */
gboolean spf_journal_draft_holes(SpfJournal *self, const SpfRecord *record, GError **error)
{
    g_autoptr(GString) draft = g_string_new(NULL);
    note_holes(self, record, draft);
    const gsize draft_size = draft->len;
    g_string_append_len(self->pending, draft->str, (gssize)draft_size);
    if (!spf_journal_flush(self, error))
        return FALSE;
    self->size -= (gint64)draft_size;
    return TRUE;
}

gboolean spf_journal_add(SpfJournal *self, const SpfRecord *r, GError **error)
{
    char duration[G_ASCII_DTOSTR_BUF_SIZE];
    if (r->holes)
        note_holes(self, r, self->pending);
    self->settled_holes = 0;
    if (r->excerpt) {
        g_autofree char *text = spf_excerpt_print(r->excerpt);
        g_string_append_printf(self->pending, "excerpt\t%s\t%s\n", r->excerpt->cut_from, text);
    }
    if (!r->skipped)
        note_layout(self, &r->layout);
    if (r->truncated && !r->skipped) {
        g_autofree char *reason = g_strescape(r->truncated, NULL);
        g_string_append_printf(self->pending, "truncated\t%s\t%s\n", r->key, reason);
    }
    if (r->skipped) {
        g_autofree char *reason = g_strescape(r->skipped, NULL);
        g_string_append_printf(self->pending, "skipped\t%s\t%s\n", r->key, reason);
    } else {
        g_string_append_printf(self->pending,
                               "written\t%s\t%s\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT
                               "\t%" G_GINT64_FORMAT "\t%s\n",
                               r->key, r->speaker, r->offset, r->end, r->rows,
                               g_ascii_dtostr(duration, sizeof(duration), r->duration));
    }
    return (self->pending->len < BLOCK_BYTES && !r->holes) || spf_journal_flush(self, error);
}

gboolean spf_journal_checkpoint(SpfJournal *self, gint64 position, gboolean synced, GError **error)
{
    g_string_append_printf(self->pending, "checkpoint\t%" G_GINT64_FORMAT "\t%d\n", position,
                           synced);
    return spf_journal_flush(self, error) &&
           (!synced || fdatasync(self->fd) == 0 || throw_write(self, error));
}

void spf_journal_distrust(SpfJournal *self)
{
    g_auto(Cursor) c = {.journal = self};
    gint64 safe = 0;
    while (next_line(&c))
        if (is(&c, "checkpoint", 3) && integer(&c, 2))
            safe = c.offset;
    g_string_truncate(self->pending, 0);
    cut(self, safe, NULL);
}

gboolean spf_journal_replay(SpfJournal *self, SpfRecordFunc func, gpointer data, GError **error)
{
    g_auto(Cursor) c = {.journal = self};
    if (!spf_journal_flush(self, error))
        return FALSE;
    while (next_line(&c))
        if (!visit(&c, func, data, error))
            return FALSE;
    return c.offset == self->size || spf_throw(error, SPF_ERROR_READ, "cannot read back '%s'",
                                               self->path ? self->path : "the journal");
}

gboolean spf_journal_salvage(SpfJournal *self, SpfRecordFunc func, gpointer data, GError **error)
{
    g_auto(Cursor) c = {.journal = self};
    while (next_line(&c))
        if (!visit(&c, func, data, error))
            return FALSE;
    return !c.holes_key ||
           func(&(SpfRecord){.key = c.holes_key, .rows = G_MAXINT64, .holes = &c.holes}, data,
                error);
}

gboolean spf_journal_copy(SpfJournal *self, SpfOutput *output, GError **error)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    if (!spf_journal_flush(self, error))
        return FALSE;
    for (gint64 offset = 0; offset < self->size; offset += BLOCK_BYTES) {
        const gsize size = MIN(BLOCK_BYTES, self->size - offset);
        if (spf_read_at(self->fd, block, size, offset) != (gssize)size)
            return spf_throw(error, SPF_ERROR_READ, "cannot read back the journal");
        if (!spf_output_write(output, block, size, error))
            return FALSE;
    }
    return TRUE;
}

gboolean spf_journal_read(const char *path, SpfRecordFunc func, gpointer data, GError **error)
{
    const int fd = spf_open_input(path, &(gint64){0}, error);
    SpfJournal *self = fd < 0 ? NULL : new_journal(path, fd, error);
    if (!self)
        return FALSE;
    const gboolean ok = spf_journal_replay(self, func, data, error);
    spf_journal_close(self, TRUE);
    return ok;
}
