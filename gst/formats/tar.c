#include "gst/formats/tar.h"

#include "gst/formats/limits.h"
#include "gst/system/cache.h"
#include "gst/system/file.h"
#include "gst/system/log.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#define CACHE_KIND "tars-1"
#define BLOCK_BYTES 512
/* Enough for an extended header, its data and the header, so that the data is skipped by seeking.
 */
#define READ_BYTES (4 * BLOCK_BYTES)

/* An index is the digest of the file's status, and then for each member one of these, its name
 * and its text, both with their NUL. */
typedef struct {
    gint64 offset, size, has_text;
} Record;

typedef struct {
    int fd;
    gint64 file_size;
    gint64 end; /* of the last member's data */
    GString *index;
    GHashTable *records; /* by name, for hard links */
} Scan;

gboolean spf_is_tar_name(const char *name)
{
    static const char *const endings[] = {".tar",    ".tar.gz",  ".tgz", ".tar.bz2",
                                          ".tar.xz", ".tar.zst", NULL};
    const gsize length = strlen(name);
    for (const char *const *ending = endings; *ending; ending++)
        if (length >= strlen(*ending) &&
            g_ascii_strcasecmp(name + length - strlen(*ending), *ending) == 0)
            return TRUE;
    return FALSE;
}

/* The program that unpacks the file, or NULL if it is not compressed. */
static const char *find_unpacker(int fd)
{
    static const struct {
        const char *magic, *program;
    } kinds[] = {{"\x1f\x8b", "gzip"},
                 {"BZh", "bzip2"},
                 {"\xfd"
                  "7zXZ",
                  "xz"},
                 {"\x28\xb5\x2f\xfd", "zstd"}};
    char head[8] = "";
    spf_read_at(fd, head, sizeof(head) - 1, 0);
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(head, kinds[i].magic))
            return kinds[i].program;
    return NULL;
}

static char *read_text(int fd, const Record *record)
{
    if (record->offset < 0 || record->size > SPF_MAX_MEMBER_TEXT_BYTES)
        return NULL;
    char head[BLOCK_BYTES];
    const gssize count = spf_read_at(fd, head, MIN(record->size, BLOCK_BYTES), record->offset);
    if (count < 0 || memchr(head, '\0', count))
        return NULL;
    g_autofree char *text = memcpy(g_malloc0(record->size + 1), head, count);
    spf_read_at(fd, text + count, record->size - count, record->offset + count);
    return strlen(text) == (gsize)record->size ? g_steal_pointer(&text) : NULL;
}

static const char *without_dot(const char *name)
{
    while (g_str_has_prefix(name, "./"))
        name += 2;
    return name;
}

static gboolean add_member(Scan *scan, struct archive_entry *entry, gint64 offset, GError **error)
{
    const char *name = archive_entry_pathname(entry), *link = archive_entry_hardlink(entry);
    const mode_t type = archive_entry_filetype(entry);
    Record record = {.offset = offset, .size = archive_entry_size(entry)};
    scan->end = offset;
    if (!name || record.size < 0)
        return spf_throw(error, SPF_ERROR_FORMAT, "a header is damaged");
    if (link) {
        const Record *target = g_hash_table_lookup(scan->records, without_dot(link));
        record = target ? *target : (Record){.offset = -1};
    } else if (type == AE_IFLNK || archive_entry_sparse_count(entry) > 0) {
        record.offset = -1;
    } else if (type != AE_IFREG) {
        return TRUE;
    } else if (record.size > scan->file_size - offset) {
        return spf_throw(error, SPF_ERROR_FORMAT, "it is cut short within '%.200s'", name);
    } else {
        scan->end += record.size;
    }

    name = without_dot(name);
    g_autofree char *text = read_text(scan->fd, &record);
    record.has_text = text != NULL;
    g_hash_table_insert(scan->records, g_strdup(name), g_memdup2(&record, sizeof(record)));
    g_string_append_len(scan->index, (const char *)&record, sizeof(record));
    g_string_append_c(g_string_append(scan->index, name), '\0');
    g_string_append_c(g_string_append(scan->index, text ? text : ""), '\0');
    if (scan->index->len > SPF_MAX_TAR_INDEX_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT, "its names and texts take more than %d MiB",
                         SPF_MAX_TAR_INDEX_BYTES >> 20);
    return TRUE;
}

static gboolean read_headers(Scan *scan, struct archive *archive, GError **error)
{
    archive_read_support_format_tar(archive);
    if (archive_read_open_fd(archive, scan->fd, READ_BYTES) != ARCHIVE_OK)
        return spf_throw(error, SPF_ERROR_FORMAT, "it is not a tar");
    struct archive_entry *entry;
    int result;
    /* A name that is not ASCII gives a warning, and its bytes. */
    while ((result = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN)
        if (!add_member(scan, entry, archive_filter_bytes(archive, 0), error))
            return FALSE;
    if (result != ARCHIVE_EOF)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it is damaged or cut short after byte %" G_GINT64_FORMAT ": %s",
                         scan->end,
                         archive_error_string(archive) ? archive_error_string(archive) : "");
    if (scan->file_size - scan->end < BLOCK_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it is cut short: the mark of its end is missing");
    return TRUE;
}

/* Whether anything but zeros follows the end, as in tars that were joined with cat. */
static gboolean check_rest(const Scan *scan, gint64 position, GError **error)
{
    static const char zeros[1 << 16];
    char rest[sizeof(zeros)];
    const gssize count = spf_read_at(scan->fd, rest, sizeof(rest), position);
    if (count > 0 && memcmp(rest, zeros, count) != 0)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "more follows its end at byte %" G_GINT64_FORMAT
                         "; join tars with tar -A, not with cat",
                         position);
    return TRUE;
}

/* Appends as many members as can be read. */
static gboolean scan_file(int fd, gint64 size, GString *index, GError **error)
{
    g_autoptr(GHashTable) records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Scan scan = {.fd = fd, .file_size = size, .index = index, .records = records};
    /* In another locale, libarchive would convert and normalise the names, and so the keys. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), usual = uselocale(plain);
    struct archive *archive = archive_read_new();
    const gboolean ok = read_headers(&scan, archive, error) &&
                        check_rest(&scan, archive_filter_bytes(archive, 0), error);
    archive_read_free(archive);
    uselocale(usual);
    freelocale(plain);
    return ok;
}

static GArray *unpack_index(GBytes *index)
{
    gsize size;
    const char *next = g_bytes_get_data(index, &size), *end = next + size;
    GArray *members = g_array_new(FALSE, FALSE, sizeof(SpfMember));
    for (next += sizeof(guint64); next < end;) {
        Record record;
        memcpy(&record, next, sizeof(record));
        const char *name = next + sizeof(record), *text = name + strlen(name) + 1;
        const SpfMember member = {.name = name,
                                  .offset = record.offset,
                                  .size = record.size,
                                  .text = record.has_text ? text : NULL};
        g_array_append_val(members, member);
        next = text + strlen(text) + 1;
    }
    return members;
}

static GBytes *load_index(const char *path, guint64 identity)
{
    g_autoptr(GBytes) index = spf_cache_load(CACHE_KIND, path);
    if (!index || g_bytes_get_size(index) < sizeof(identity) ||
        memcmp(g_bytes_get_data(index, NULL), &identity, sizeof(identity)) != 0)
        return NULL;
    return g_steal_pointer(&index);
}

static gboolean make_index(SpfTar *self, const char *path, guint64 identity, GError **error)
{
    gint64 size;
    g_auto(SpfFd) fd = spf_open_input(path, &size, error);
    if (fd < 0)
        return FALSE;
    spf_info(SPF_LOG_CORPUS, "indexing '%s'", path);
    GString *index = g_string_new_len((const char *)&identity, sizeof(identity));
    g_autoptr(GError) damage = NULL;
    if (scan_file(fd, size, index, &damage))
        spf_cache_save(CACHE_KIND, path, index->str, index->len);
    self->index = g_string_free_to_bytes(index);
    if (!damage)
        return TRUE;

    const char *program = find_unpacker(fd);
    if (program)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "'%s' is compressed, so its members cannot be read in place; unpack it to "
                         "a plain tar with %s -d",
                         path, program);
    self->damage = g_strdup_printf("'%s': %s", path, damage->message);
    return TRUE;
}

static gboolean find_index(SpfTar *self, const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot open '%s'", path);
    if (!S_ISREG(status.st_mode))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "'%s' is not a regular file, as a tar must be to be read in place", path);
    const guint64 identity = spf_mix_file_status(0, &status);
    self->index = load_index(path, identity);
    return self->index || make_index(self, path, identity, error);
}

SpfTar *spf_tar_open(const char *path, GError **error)
{
    g_autoptr(SpfTar) self = g_new0(SpfTar, 1);
    if (!find_index(self, path, error))
        return NULL;
    self->members = unpack_index(self->index);
    return g_steal_pointer(&self);
}

void spf_tar_free(SpfTar *self)
{
    g_clear_pointer(&self->members, g_array_unref);
    g_clear_pointer(&self->index, g_bytes_unref);
    g_free(self->damage);
    g_free(self);
}
