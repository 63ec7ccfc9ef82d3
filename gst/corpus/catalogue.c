#include "gst/corpus/catalogue.h"

#include "gst/formats/limits.h"

/* In the place of a segment's recording, for an entry that is a whole blob. */
#define NO_SEGMENT G_MAXUINT

/* The list of the entries from `first` on. */
typedef struct {
    guint first;
    const char *path;
} Origin;

static void clear_field(gpointer field)
{
    g_ptr_array_unref(((SpfField *)field)->values);
}

static guint hash_blob(gconstpointer data)
{
    const SpfBlob *blob = data;
    const GHashFunc hash = blob->kind == SPF_BLOB_MEMORY ? g_direct_hash : g_str_hash;
    return hash(blob->source) + (guint)blob->offset;
}

static gboolean equal_blobs(gconstpointer left, gconstpointer right)
{
    const SpfBlob *a = left, *b = right;
    if (a->kind != b->kind || a->offset != b->offset || a->size != b->size || a->range != b->range)
        return FALSE;
    return a->source == b->source ||
           (a->kind != SPF_BLOB_MEMORY && g_str_equal(a->source, b->source));
}

SpfCatalogue *spf_catalogue_new(const char *path)
{
    SpfCatalogue *self = g_new0(SpfCatalogue, 1);
    self->path = g_strdup(path);
    self->entries = g_array_new(FALSE, FALSE, sizeof(SpfEntry));
    self->fields = g_array_new(FALSE, FALSE, sizeof(SpfField));
    g_array_set_clear_func(self->fields, clear_field);
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    self->strings = g_string_chunk_new(1 << 16);
    self->cold_strings = spf_cold_text_new();
    self->index = g_hash_table_new(g_str_hash, g_str_equal);
    self->speaker_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    self->recording_numbers = g_hash_table_new_full(hash_blob, equal_blobs, g_free, NULL);
    self->faults = g_hash_table_new(NULL, NULL);
    self->segments = g_array_new(FALSE, FALSE, sizeof(SpfSegment));
    self->stated = g_array_new(FALSE, TRUE, sizeof(SpfStated));
    self->warps = g_array_new(FALSE, TRUE, sizeof(double));
    self->transforms = g_ptr_array_new();
    self->transform_arrays =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    self->pins = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    self->origins = g_array_new(FALSE, FALSE, sizeof(Origin));
    g_array_append_vals(self->origins, &(Origin){.path = self->path}, 1);
    self->files = g_ptr_array_new_with_free_func((GDestroyNotify)spf_lines_free);
    self->lists = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void spf_catalogue_free(SpfCatalogue *self)
{
    g_free(self->path);
    g_array_unref(self->entries);
    g_clear_pointer(&self->speakers, g_ptr_array_unref);
    g_array_unref(self->fields);
    g_ptr_array_unref(self->warnings);
    g_string_chunk_free(self->strings);
    spf_cold_text_free(self->cold_strings);
    g_hash_table_unref(self->index);
    g_hash_table_unref(self->speaker_numbers);
    g_hash_table_unref(self->recording_numbers);
    g_hash_table_unref(self->faults);
    g_array_unref(self->segments);
    g_array_unref(self->stated);
    g_array_unref(self->warps);
    g_ptr_array_unref(self->transforms);
    g_hash_table_unref(self->transform_arrays);
    g_hash_table_unref(self->pins);
    g_array_unref(self->origins);
    g_ptr_array_unref(self->files);
    g_ptr_array_unref(self->lists);
    g_free(self);
}

void spf_catalogue_note_file(SpfCatalogue *self, const char *path)
{
    g_ptr_array_add(self->lists, g_strdup(path));
}

SpfLines *spf_catalogue_open_file(SpfCatalogue *self, const char *path, GError **error)
{
    spf_catalogue_note_file(self, path);
    SpfLines *lines = spf_lines_open(path, error);
    if (lines)
        g_ptr_array_add(self->files, lines);
    return lines;
}

const char *spf_catalogue_keep(SpfCatalogue *self, const char *text)
{
    const char *copy = spf_cold_text_add(self->cold_strings, text, strlen(text));
    return copy ? copy : g_string_chunk_insert(self->strings, text);
}

void spf_catalogue_warn(SpfCatalogue *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_ptr_array_find_with_equal_func(self->warnings, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(self->warnings, text);
}

static const char *list_of(const SpfCatalogue *self, guint number)
{
    const Origin *origins = &g_array_index(self->origins, Origin, 0);
    guint low = 0, high = self->origins->len;
    while (high - low > 1) {
        const guint middle = (low + high) / 2;
        if (origins[middle].first <= number)
            low = middle;
        else
            high = middle;
    }
    return origins[low].path;
}

static gboolean throw_duplicate(const SpfCatalogue *self, const SpfDraft *draft, GError **error)
{
    guint number = 0;
    while (!g_str_equal(spf_catalogue_entry(self, number)->key, draft->key))
        number++;
    const SpfEntry *first = spf_catalogue_entry(self, number);
    const char *list = draft->list ? draft->list : self->path;
    if (!draft->line)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s: duplicate key %s, for '%s' and '%s'",
                         self->path, draft->key, first->blob.name, draft->blob.name);
    if (g_str_equal(list, list_of(self, number)))
        return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: duplicate key %s, first on line %u", list,
                         draft->line, draft->key, first->line);
    return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: duplicate key %s, first at %s:%u", list,
                     draft->line, draft->key, list_of(self, number), first->line);
}

void spf_catalogue_set_segment(SpfCatalogue *self, guint number, SpfSegment segment)
{
    const SpfBlob *blob = &spf_catalogue_entry(self, number)->blob;
    guint found = GPOINTER_TO_UINT(g_hash_table_lookup(self->recording_numbers, blob));
    if (!found) {
        found = ++self->recordings;
        g_hash_table_insert(self->recording_numbers, g_memdup2(blob, sizeof(*blob)),
                            GUINT_TO_POINTER(found));
    }
    segment.recording = found - 1;
    while (self->segments->len <= number)
        g_array_append_vals(self->segments, &(SpfSegment){.recording = NO_SEGMENT}, 1);
    g_array_index(self->segments, SpfSegment, number) = segment;
}

static void set_pointer(GPtrArray *array, guint number, gconstpointer value)
{
    while (array->len <= number)
        g_ptr_array_add(array, NULL);
    array->pdata[number] = (gpointer)value;
}

static void set_transforms(SpfCatalogue *self, guint number, const SpfTransform *transforms)
{
    guint count = 0;
    while (transforms[count].kind != SPF_TRANSFORM_END)
        count++;
    /* Member by member, so that the padding is zero and equal arrays have equal bytes. */
    SpfTransform *copy = g_new0(SpfTransform, count + 1);
    for (guint i = 0; i < count; i++) {
        copy[i].kind = transforms[i].kind;
        copy[i].value = transforms[i].value;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_take(copy, (count + 1) * sizeof(SpfTransform));
    if (!g_hash_table_contains(self->transform_arrays, bytes))
        g_hash_table_add(self->transform_arrays, g_bytes_ref(bytes));
    set_pointer(self->transforms, number,
                g_bytes_get_data(g_hash_table_lookup(self->transform_arrays, bytes), NULL));
}

static void set_list(SpfCatalogue *self, guint number, const char *path)
{
    if (g_str_equal(g_array_index(self->origins, Origin, self->origins->len - 1).path, path))
        return;
    const Origin origin = {.first = number,
                           .path = g_string_chunk_insert_const(self->strings, path)};
    g_array_append_val(self->origins, origin);
}

gboolean spf_catalogue_append(SpfCatalogue *self, const SpfDraft *draft, GError **error)
{
    const guint number = self->entries->len;
    const SpfEntry entry = {
        .key = draft->key, .blob = draft->blob, .line = draft->line, .speaker = number};
    if (!g_hash_table_insert(self->index, (gpointer)draft->key, GUINT_TO_POINTER(number + 1)))
        return throw_duplicate(self, draft, error);
    g_array_append_val(self->entries, entry);

    set_list(self, number, draft->list ? draft->list : self->path);
    if (draft->speaker && !self->speakers) {
        /* Each of the entries so far has been its own. */
        self->speakers = g_ptr_array_new();
        g_ptr_array_set_size(self->speakers, (int)number);
    }
    if (self->speakers)
        spf_catalogue_entry(self, number)->speaker =
            spf_catalogue_add_speaker(self, draft->speaker);
    if (draft->fault) {
        spf_catalogue_set_fault(self, number, draft->fault);
        return TRUE;
    }
    if (draft->segment)
        spf_catalogue_set_segment(self, number, *draft->segment);
    if (draft->stated.seconds > 0)
        spf_catalogue_set_stated(self, number, draft->stated);
    if (draft->warp > 0)
        spf_catalogue_set_warp(self, number, draft->warp);
    if (draft->transforms && draft->transforms->kind != SPF_TRANSFORM_END)
        set_transforms(self, number, draft->transforms);
    return TRUE;
}

gboolean spf_catalogue_add(SpfCatalogue *self, const char *key, SpfBlob blob, guint line,
                           GError **error)
{
    return spf_catalogue_append(self, &(SpfDraft){.key = key, .blob = blob, .line = line}, error);
}

gboolean spf_catalogue_copy_entry(SpfCatalogue *self, const SpfCatalogue *source, guint number,
                                  const char *key, GError **error)
{
    SpfDraft draft = spf_catalogue_draft(source, number);
    draft.key = key;
    if (!spf_catalogue_append(self, &draft, error))
        return FALSE;
    for (guint i = 0; i < source->fields->len; i++) {
        const SpfField *field = &g_array_index(source->fields, SpfField, i);
        const char *value = spf_field_value(field, number);
        if (value)
            spf_catalogue_set_field(self, self->entries->len - 1, field->name, value);
    }
    return TRUE;
}

void spf_catalogue_set_fault(SpfCatalogue *self, guint number, const char *reason)
{
    if (!spf_catalogue_fault(self, number))
        g_hash_table_insert(self->faults, GUINT_TO_POINTER(number),
                            g_string_chunk_insert_const(self->strings, reason));
}

void spf_catalogue_set_stated(SpfCatalogue *self, guint number, SpfStated stated)
{
    if (!(stated.seconds > 0 && stated.seconds <= SPF_MAX_SECONDS))
        stated = (SpfStated){0};
    if (self->stated->len <= number)
        g_array_set_size(self->stated, number + 1);
    g_array_index(self->stated, SpfStated, number) = stated;
}

void spf_catalogue_set_warp(SpfCatalogue *self, guint number, double warp)
{
    if (self->warps->len <= number)
        g_array_set_size(self->warps, number + 1);
    g_array_index(self->warps, double, number) = warp;
}

void spf_catalogue_replace_blob(SpfCatalogue *self, guint number, SpfBlob blob, double speed)
{
    spf_catalogue_entry(self, number)->blob = blob;
    if (speed == 1)
        return;
    set_transforms(self, number,
                   (SpfTransform[]){{.kind = SPF_TRANSFORM_SPEED, .value = speed}, {0}});
    if (!spf_catalogue_segment(self, number))
        return;
    SpfSegment *segment = &g_array_index(self->segments, SpfSegment, number);
    segment->start *= speed;
    if (segment->end >= 0)
        segment->end *= speed;
}

guint spf_catalogue_add_speaker(SpfCatalogue *self, const char *name)
{
    const guint found =
        name ? GPOINTER_TO_UINT(g_hash_table_lookup(self->speaker_numbers, name)) : 0;
    if (found)
        return found - 1;
    char *copy = name ? g_string_chunk_insert(self->strings, name) : NULL;
    g_ptr_array_add(self->speakers, copy);
    if (copy)
        g_hash_table_insert(self->speaker_numbers, copy, GUINT_TO_POINTER(self->speakers->len));
    return self->speakers->len - 1;
}

GPtrArray *spf_catalogue_restart_speakers(SpfCatalogue *self)
{
    GPtrArray *earlier = self->speakers;
    self->speakers = g_ptr_array_new();
    g_hash_table_remove_all(self->speaker_numbers);
    return earlier;
}

static SpfField *find_field(const SpfCatalogue *self, const char *name)
{
    for (guint i = 0; i < self->fields->len; i++) {
        SpfField *field = &g_array_index(self->fields, SpfField, i);
        if (g_str_equal(field->name, name))
            return field;
    }
    return NULL;
}

void spf_catalogue_set_field(SpfCatalogue *self, guint number, const char *name, const char *value)
{
    const SpfField *field = find_field(self, name);
    if (field) {
        set_pointer(field->values, number, value);
    } else if (self->fields->len == SPF_MAX_FIELDS) {
        spf_catalogue_warn(
            self, "the corpus has more than %d different fields; the later ones are dropped",
            SPF_MAX_FIELDS);
    } else {
        const SpfField added = {.name = g_string_chunk_insert(self->strings, name),
                                .values = g_ptr_array_new()};
        set_pointer(added.values, number, value);
        g_array_append_val(self->fields, added);
    }
}

void spf_catalogue_remove_field(SpfCatalogue *self, const char *name)
{
    const SpfField *field = find_field(self, name);
    if (field)
        g_array_remove_index(self->fields, field - &g_array_index(self->fields, SpfField, 0));
}

void spf_catalogue_forget_keys(SpfCatalogue *self)
{
    g_hash_table_remove_all(self->index);
}

void spf_catalogue_set_key(SpfCatalogue *self, guint number, const char *key)
{
    spf_catalogue_entry(self, number)->key = key;
    g_hash_table_insert(self->index, (gpointer)key, GUINT_TO_POINTER(number + 1));
}

gint64 spf_catalogue_find(const SpfCatalogue *self, const char *key)
{
    return (gint64)GPOINTER_TO_UINT(g_hash_table_lookup(self->index, key)) - 1;
}

guint spf_catalogue_speaker_count(const SpfCatalogue *self)
{
    return self->speakers ? self->speakers->len : self->entries->len;
}

SpfStated spf_catalogue_stated(const SpfCatalogue *self, guint number)
{
    return number < self->stated->len ? g_array_index(self->stated, SpfStated, number)
                                      : (SpfStated){0};
}

double spf_catalogue_warp(const SpfCatalogue *self, guint number)
{
    return number < self->warps->len ? g_array_index(self->warps, double, number) : 0;
}

SpfDraft spf_catalogue_draft(const SpfCatalogue *self, guint number)
{
    const SpfEntry *entry = spf_catalogue_entry(self, number);
    return (SpfDraft){.key = entry->key,
                      .blob = entry->blob,
                      .list = list_of(self, number),
                      .line = entry->line,
                      .speaker = spf_catalogue_speaker(self, number),
                      .segment = spf_catalogue_segment(self, number),
                      .stated = spf_catalogue_stated(self, number),
                      .transforms = spf_catalogue_transforms(self, number),
                      .warp = spf_catalogue_warp(self, number),
                      .fault = spf_catalogue_fault(self, number)};
}

const char *spf_catalogue_fault(const SpfCatalogue *self, guint number)
{
    return g_hash_table_lookup(self->faults, GUINT_TO_POINTER(number));
}

const char *spf_catalogue_speaker(const SpfCatalogue *self, guint number)
{
    if (!self->speakers)
        return NULL;
    return self->speakers->pdata[spf_catalogue_entry(self, number)->speaker];
}

const SpfSegment *spf_catalogue_segment(const SpfCatalogue *self, guint number)
{
    if (number >= self->segments->len)
        return NULL;
    const SpfSegment *segment = &g_array_index(self->segments, SpfSegment, number);
    return segment->recording == NO_SEGMENT ? NULL : segment;
}

const SpfTransform *spf_catalogue_transforms(const SpfCatalogue *self, guint number)
{
    return number < self->transforms->len ? self->transforms->pdata[number] : NULL;
}

const char *spf_field_value(const SpfField *field, guint number)
{
    return number < field->values->len ? field->values->pdata[number] : NULL;
}

const char *spf_catalogue_field(const SpfCatalogue *self, guint number, const char *name)
{
    const SpfField *field = find_field(self, name);
    return field ? spf_field_value(field, number) : NULL;
}

char *spf_catalogue_origin(const SpfCatalogue *self, guint number)
{
    const guint line = spf_catalogue_entry(self, number)->line;
    return line ? g_strdup_printf("%s:%u", list_of(self, number), line) : NULL;
}
