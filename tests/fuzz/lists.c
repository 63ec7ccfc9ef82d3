/* A data directory must be refused, or give a list that agrees with itself. The input is wav.scp,
 * utt2spk, spk2utt and segments, parted by a byte of 1; an empty part is a missing file. No
 * location is ever opened. */
#include "gst/corpus/audio.h"
#include "gst/corpus/kaldi.h"
#include "gst/corpus/kinds.h"
#include "tests/fuzz/fuzz.h"

static const char *const names[] = {"wav.scp", "utt2spk", "spk2utt", "segments"};
static char *directory;

static void remove_directory(void)
{
    rmdir(directory);
}

static void check_list(const SpfCatalogue *list)
{
    for (guint i = 0; i < list->entries->len; i++) {
        const SpfEntry *entry = spf_catalogue_entry(list, i);
        g_assert(spf_check_key(entry->key, NULL) && spf_catalogue_find(list, entry->key) == i);
        g_assert(entry->speaker < spf_catalogue_speaker_count(list));
        if (spf_catalogue_fault(list, i))
            continue;
        g_assert(*entry->blob.name);
        const SpfSegment *s = spf_catalogue_segment(list, i);
        if (s) {
            g_assert(s->recording < list->recordings && s->start >= 0);
            g_assert(s->end == -1 || s->end >= s->start);
        }
        g_assert(entry->blob.offset >= 0);
        g_assert(entry->blob.kind == SPF_BLOB_COMMAND || !spf_audio_needs_shell(&entry->blob));
        g_assert(g_str_has_prefix(entry->blob.name, entry->blob.source));
        g_free(spf_blob_get_range(&entry->blob));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input inputs[G_N_ELEMENTS(names)];
    char *links[G_N_ELEMENTS(names)];
    GError *error = NULL;
    if (!directory) {
        g_assert((directory = g_dir_make_tmp("speechfeat-fuzz-XXXXXX", NULL)));
        atexit(remove_directory);
    }

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        const uint8_t *end = memchr(data, 1, size);
        const size_t length = end ? (size_t)(end - data) : size;
        inputs[i] = input_new(data, length);
        links[i] = length ? g_build_filename(directory, names[i], NULL) : NULL;
        g_assert(!links[i] || symlink(inputs[i].path, links[i]) == 0);
        data += length + (end != NULL);
        size -= length + (end != NULL);
    }

    g_autoptr(SpfCatalogue) list = spf_catalogue_read(directory, &(SpfListOptions){0}, &error);
    if (explained(list != NULL, &error))
        check_list(list);
    const SpfListOptions bypassing = {.bypass = SPF_BYPASS_SPEED};
    g_autoptr(SpfCatalogue) bypassed = spf_catalogue_read(directory, &bypassing, &error);
    g_assert(explained(bypassed != NULL, &error) == (list != NULL));
    g_autoptr(SpfCatalogue) piped = spf_catalogue_new("-");
    explained(spf_kaldi_read_utt2spk(piped, inputs[1].path, SPF_SPEAKERS_ADD, &error), &error);
    g_autoptr(GHashTable) warps = spf_read_number_table(inputs[1].path, &error);
    explained(warps != NULL, &error);

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        if (links[i])
            unlink(links[i]);
        g_free(links[i]);
        input_clear(&inputs[i]);
    }
    return 0;
}
