/* A manifest, a table or a list of tars must be refused, or give a catalogue that agrees with
 * itself. The input's first byte chooses the format. The list follows, and after a byte of 1 the
 * tar that lies beside it. No audio is opened. */
#include "gst/corpus/kinds.h"
#include "gst/corpus/schedule.h"
#include "gst/formats/limits.h"
#include "tests/fuzz/fuzz.h"

static const char *const names[] = {"cuts.0.jsonl", "recording.0.tar", "audio_0.tar"};
static char *directory;

static void remove_directory(void)
{
    rmdir(directory);
}

static void check_entry(const SpfCatalogue *list, guint number)
{
    const SpfDraft entry = spf_catalogue_draft(list, number);
    g_assert(spf_check_key(entry.key, NULL) && spf_catalogue_find(list, entry.key) == number);
    g_assert(!entry.speaker || spf_check_key(entry.speaker, NULL));
    g_assert(entry.fault ? *entry.fault : *entry.blob.name);
    g_assert(entry.blob.offset >= 0 && entry.blob.size >= -1);
    g_assert(entry.stated.seconds >= 0 && entry.stated.seconds <= SPF_MAX_SECONDS);
    if (entry.segment) {
        g_assert(entry.segment->recording < list->recordings && entry.segment->start >= 0);
        g_assert(entry.segment->end == -1 || entry.segment->end >= entry.segment->start);
    }
    for (guint i = 0; i < list->fields->len; i++) {
        const char *value = spf_field_value(&g_array_index(list->fields, SpfField, i), number);
        g_assert(!value || g_utf8_validate(value, -1, NULL));
    }
}

static void check_location(const char *location, SpfListFormat format)
{
    GError *error = NULL;
    const SpfListOptions options = {.format = format, .threads = 1};
    g_autoptr(SpfCatalogue) list = spf_catalogue_read(location, &options, &error);
    if (!explained(list != NULL, &error))
        return;
    for (guint i = 0; i < list->entries->len; i++)
        check_entry(list, i);
    g_autoptr(GArray) schedule = spf_schedule_shard(list, 0, 2);
    g_free(spf_schedule_shuffle(schedule, list, 0, 0));
    g_free(spf_schedule_digest(schedule, list));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const SpfListFormat formats[] = {
        SPF_LIST_AUTO,       SPF_LIST_LHOTSE,      SPF_LIST_NEMO,       SPF_LIST_WENET,
        SPF_LIST_WEBDATASET, SPF_LIST_COMMONVOICE, SPF_LIST_AUDIOFOLDER};
    /* A line of a list of tars may be a pattern, which must not search other folders. */
    if (!size || (memchr(data, '*', size) && memchr(data, '/', size)))
        return 0;
    if (!directory) {
        g_assert((directory = g_dir_make_tmp("speechfeat-fuzz-XXXXXX", NULL)));
        g_setenv("SPEECHFEAT_CACHE", "", TRUE);
        atexit(remove_directory);
    }
    const SpfListFormat format = formats[*data % G_N_ELEMENTS(formats)];
    const uint8_t *tar = memchr(data + 1, 1, size - 1), *end = data + size;
    g_auto(Input) list = input_new(data + 1, (tar ? tar : end) - data - 1);
    g_auto(Input) archive = input_new(tar ? tar + 1 : end, tar ? end - tar - 1 : 0);
    char *links[G_N_ELEMENTS(names)];
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        links[i] = g_build_filename(directory, names[i], NULL);
        g_assert(symlink(i ? archive.path : list.path, links[i]) == 0);
    }
    check_location(links[0], format);
    if (tar)
        check_location(links[1], format == SPF_LIST_WENET ? format : SPF_LIST_AUTO);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        unlink(links[i]);
        g_free(links[i]);
    }
    return 0;
}
