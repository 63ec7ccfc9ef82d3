#include "gst/formats/mend.h"

#include "gst/formats/arkread.h"
#include "gst/formats/arkwrite.h"
#include "gst/formats/npy.h"

#include <fcntl.h>

#define MAX_LOST_BYTES (1 << 20)

/* The file keeps `size` bytes, and then `patch` is written at `offset`. */
typedef struct {
    gint64 size, offset;
    char patch[SPF_NPY_HEADER_BYTES];
    gsize patch_size;
} Repair;

/* Keeps `size` bytes, and appends a text. */
static Repair end_with(gint64 size, const char *text)
{
    Repair repair = {.size = size, .offset = size, .patch_size = strlen(text)};
    memcpy(repair.patch, text, repair.patch_size);
    return repair;
}

/* After a power cut, a header may count rows that never reached the disk. */
static void keep_binary_rows(const SpfArkInput *input, gint64 offset, const SpfMatrix *claimed,
                             Repair *repair)
{
    const gint64 first = offset + SPF_ARK_HEADER_BYTES;
    const gint64 row_size = claimed->columns * (gint64)sizeof(float);
    const gint64 rows = row_size ? MIN((input->size - first) / row_size, claimed->rows) : 0;
    if (rows <= 0)
        return;
    *repair = (Repair){
        .size = first + rows * row_size, .offset = offset, .patch_size = SPF_ARK_HEADER_BYTES};
    spf_ark_header((guint8 *)repair->patch, FALSE, (gint32)rows, claimed->columns);
}

/* Every value is followed by a space, so a row is whole when it has as many as the first. */
static void keep_text_rows(FILE *stream, Repair *repair)
{
    gint64 end = 0;
    int c, spaces = 0, row_spaces = 0;
    while ((c = getc_unlocked(stream)) != EOF && c != '\n')
        ;
    while ((c = getc_unlocked(stream)) != EOF && (g_ascii_isprint(c) || c == '\n')) {
        if (c == ' ' && ++spaces == row_spaces)
            end = ftello(stream);
        if (c != '\n')
            continue;
        if (!spaces || (row_spaces && spaces != row_spaces))
            break;
        if (!row_spaces)
            end = ftello(stream) - 1;
        row_spaces = spaces;
        spaces = 0;
    }
    if (end)
        *repair = end_with(end, SPF_ARK_TEXT_CLOSE);
}

/* Keeps the whole values of the binary vector at `offset`. FALSE unless that is all of them. */
static gboolean keep_binary_vector(const SpfArkInput *input, gint64 offset, Repair *repair)
{
    const gint64 first = offset + SPF_ARK_VECTOR_HEADER_BYTES, value_size = sizeof(float);
    gint32 claimed;
    if (fseeko(input->stream, first - (gint64)sizeof(claimed), SEEK_SET) != 0 ||
        !fread(&claimed, sizeof(claimed), 1, input->stream))
        return FALSE;
    const gint64 size = MIN((input->size - first) / value_size, claimed);
    if (size <= 0)
        return FALSE;
    *repair = (Repair){.size = first + size * value_size,
                       .offset = offset,
                       .patch_size = SPF_ARK_VECTOR_HEADER_BYTES};
    spf_ark_vector_header((guint8 *)repair->patch, (gint32)size);
    return size == claimed && fseeko(input->stream, repair->size, SEEK_SET) == 0;
}

/* The same for a text vector, whose values are each followed by a space. */
static gboolean keep_text_vector(FILE *stream, gint64 offset, Repair *repair)
{
    int c;
    if (fseeko(stream, offset + (gint64)strlen(SPF_ARK_VECTOR_OPEN), SEEK_SET) != 0)
        return FALSE;
    while ((c = getc_unlocked(stream)) != ']' && g_ascii_isprint(c))
        if (c == ' ')
            *repair = end_with(ftello(stream), SPF_ARK_TEXT_CLOSE);
    return c == ']';
}

static void examine_archive(SpfArkInput *input, Repair *repair)
{
    g_autoptr(GString) key = g_string_new(NULL);
    char first = 0; /* the byte that each matrix begins with */
    while (spf_ark_read_key(input, key, NULL) && key->len) {
        const gint64 offset = ftello(input->stream);
        char token[6] = "";
        SpfMatrix shape;
        if (!fread(token, 1, sizeof(token) - 1, input->stream) ||
            fseeko(input->stream, offset, SEEK_SET) != 0)
            return;
        /* One writer does not mix text and binary, so this is rows that happen to look like text.
         */
        if (repair->size && *token != first)
            return;
        first = *token;
        const gboolean is_text = first != '\0';
        if (!is_text && g_str_equal(token + 1, "BFV ")) {
            if (!keep_binary_vector(input, offset, repair))
                return;
            continue;
        }
        if (g_str_has_prefix(token, SPF_ARK_VECTOR_OPEN)) {
            if (!keep_text_vector(input->stream, offset, repair))
                return;
            continue;
        }

        const gboolean whole = spf_ark_read_matrix(input, SPF_MATRIX_SHAPE, &shape, NULL);
        spf_matrix_clear(&shape);
        if (!whole || !shape.rows) {
            if (!is_text && g_str_equal(token + 1, "BFM "))
                keep_binary_rows(input, offset, &shape, repair);
            else if (is_text && fseeko(input->stream, offset, SEEK_SET) == 0)
                keep_text_rows(input->stream, repair);
            return;
        }
        *repair = end_with(ftello(input->stream), is_text ? "\n" : "");
    }
}

static void examine_npy(SpfArkInput *input, Repair *repair)
{
    char header[SPF_NPY_HEADER_BYTES];
    gint64 rows;
    int columns;
    if (!fread(header, sizeof(header), 1, input->stream) || !spf_npy_shape(header, &rows, &columns))
        return;
    const gint64 row_size = columns * (gint64)sizeof(float);
    rows = MIN(rows, (input->size - SPF_NPY_HEADER_BYTES) / row_size);
    if (rows <= 0)
        return;
    *repair =
        (Repair){.size = SPF_NPY_HEADER_BYTES + rows * row_size, .patch_size = sizeof(header)};
    spf_npy_header(repair->patch, rows, columns);
}

static gboolean mend_file(const char *path, gboolean is_npy, gboolean *intact, GError **error)
{
    g_auto(SpfArkInput) input = {0};
    Repair repair = {0};
    if (!spf_ark_open(&input, path, NULL, error))
        return FALSE;
    (is_npy ? examine_npy : examine_archive)(&input, &repair);
    if (ferror(input.stream))
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read '%s'", path);
    if (input.size - repair.size > MAX_LOST_BYTES) {
        *intact = FALSE;
        return TRUE;
    }

    g_auto(SpfFd) fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    gboolean ok = fd >= 0 && ftruncate(fd, repair.size) == 0 &&
                  spf_write_at(fd, repair.patch, repair.patch_size, repair.offset);
    /* An empty archive is valid, but an empty .npy file is not. */
    if (ok && is_npy && repair.size == 0)
        ok = unlink(path) == 0;
    return ok || spf_throw_errno(error, SPF_ERROR_WRITE, "cannot mend '%s'", path);
}

gboolean spf_mend_capture(const char *path, gboolean *intact, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    *intact = TRUE;
    if (!folder)
        return mend_file(path, FALSE, intact, error);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (g_str_has_suffix(name, ".npy") && !mend_file(file, TRUE, intact, error))
            return FALSE;
    }
    return TRUE;
}
