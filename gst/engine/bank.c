#include "gst/engine/bank.h"

#include "gst/corpus/audio.h"
#include "gst/corpus/folder.h"
#include "gst/engine/blockcache.h"
#include "gst/engine/memory.h"
#include "gst/engine/reading.h"
#include "gst/system/log.h"
#include "kernels/gain.h"
#include "kernels/random.h"
#include "kernels/resample.h"

#include <sys/stat.h>

/* Blocks that are read at once. */
#define MAX_RUN 32

struct SpfBank {
    SpfCorpus *corpus;
    SpfBackends cpu;
    SpfPlanCache *plans;
    SpfBlockCache *blocks;
    gboolean gives_integers;

    GMutex lock;
    SpfBankShape *shapes;
};

static SpfCorpus *corpus_of_one_file(SpfCorpusSettings *settings, GError **error)
{
    g_autoptr(SpfCorpus) corpus = spf_corpus_new(SPF_AUDIO);
    g_autofree char *key = spf_key_from_path(settings->location);
    corpus->settings = spf_settings_ref(settings);
    corpus->catalogue = spf_catalogue_new(settings->location);
    if (!spf_catalogue_add(corpus->catalogue, spf_catalogue_keep(corpus->catalogue, key),
                           spf_blob_of_file(settings->location), 0, error))
        return NULL;
    return g_steal_pointer(&corpus);
}

static SpfCorpus *open_corpus(const SpfBankOptions *options, GError **error)
{
    const SpfOptionSet *set = &spf_audio_corpus_options;
    const SpfOption *format = spf_option_find(set, "format");
    g_autoptr(SpfValues) values = spf_values_new();
    const char *const texts[][2] = {
        {"location", options->location},
        {"format", format->choices->values[options->format].value_nick},
        {"allow-commands", options->allow_commands ? "true" : "false"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!spf_values_parse(values, set, texts[i][0], texts[i][1], error))
            return NULL;
    g_autoptr(SpfSettings) settings = spf_settings_new(set, NULL, values, error);
    if (!settings)
        return NULL;
    if (options->format == SPF_LIST_AUTO && spf_is_audio_name(options->location) &&
        g_file_test(options->location, G_FILE_TEST_IS_REGULAR))
        return corpus_of_one_file((SpfCorpusSettings *)settings, error);
    return spf_corpus_open((SpfCorpusSettings *)settings, NULL, error);
}

SpfBank *spf_bank_open(const SpfBankOptions *options, GError **error)
{
    SpfBackends cpu;
    SpfCorpus *corpus = spf_backends_open_cpu(&cpu, error) ? open_corpus(options, error) : NULL;
    if (!corpus)
        return NULL;
    const GPtrArray *warnings = corpus->catalogue->warnings;
    for (guint i = 0; i < warnings->len; i++)
        spf_info(SPF_LOG_ENGINE, "%s", (const char *)warnings->pdata[i]);

    SpfBank *self = g_new(SpfBank, 1);
    *self = (SpfBank){.corpus = corpus,
                      .cpu = cpu,
                      .plans = spf_plan_cache_new(),
                      .blocks = spf_block_cache_new(options->max_memory),
                      .gives_integers = options->gives_integers,
                      .shapes = g_new0(SpfBankShape, corpus->catalogue->entries->len)};
    g_mutex_init(&self->lock);
    return self;
}

void spf_bank_free(SpfBank *self)
{
    spf_corpus_unref(self->corpus);
    spf_plan_cache_free(self->plans);
    spf_block_cache_free(self->blocks);
    g_mutex_clear(&self->lock);
    g_free(self->shapes);
    g_free(self);
}

guint spf_bank_count(const SpfBank *self)
{
    return self->corpus->catalogue->entries->len;
}

const char *spf_bank_key(const SpfBank *self, guint number)
{
    return spf_catalogue_entry(self->corpus->catalogue, number)->key;
}

char *spf_bank_digest(const SpfBank *self)
{
    const SpfCatalogue *catalogue = self->corpus->catalogue;
    g_autofree char *list = spf_schedule_digest(NULL, catalogue);
    guint64 digest = spf_random_mix_string(0, list);
    for (guint i = 0; i < spf_bank_count(self); i++) {
        const SpfBlob *blob = &spf_catalogue_entry(catalogue, i)->blob;
        struct stat status;
        if (blob->kind != SPF_BLOB_FILE || stat(blob->source, &status) != 0)
            continue;
        digest = spf_random_mix(spf_random_mix(digest, status.st_size), status.st_mtim.tv_sec);
        digest = spf_random_mix(digest, status.st_mtim.tv_nsec);
    }
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x", digest);
}

/* Puts the clip's place and key before the error, and gives FALSE. */
static gboolean blame(const SpfBankClip *self, GError **error)
{
    const SpfCatalogue *catalogue = self->bank->corpus->catalogue;
    g_autofree char *origin = spf_catalogue_origin(catalogue, self->number);
    /* That option is a source's. */
    if (error && g_str_has_suffix((*error)->message, SPF_ALLOW_TRUNCATED_HINT))
        *g_strrstr((*error)->message, SPF_ALLOW_TRUNCATED_HINT) = '\0';
    return spf_rethrow(error, "%s: clip %s: ", origin ? origin : catalogue->path,
                       spf_bank_key(self->bank, self->number));
}

static gboolean open_item(SpfBankClip *self, GError **error)
{
    SpfItem *item = &self->item;
    spf_corpus_open_entry(self->bank->corpus, self->number, 0, item);
    /* Nothing but having no samples leaves a clip out, and such a clip is silent. */
    if (g_error_matches(item->error, SPF_ERROR, SPF_ERROR_LEFT_OUT))
        g_clear_error(&item->error);
    if (!item->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&item->error));
    return FALSE;
}

static SpfBankShape shape_of(const SpfItem *item)
{
    const SpfPcm pcm = item->format.pcm;
    return (SpfBankShape){.length = item->utterance->length,
                          .rate = item->format.rate_n,
                          .is_mono_s16 = pcm.channels == 1 && pcm.format == SPF_S16};
}

static gboolean find_shape(SpfBankClip *self, GError **error)
{
    SpfBank *bank = self->bank;
    g_mutex_lock(&bank->lock);
    self->own = bank->shapes[self->number];
    g_mutex_unlock(&bank->lock);
    if (self->own.rate)
        return TRUE;
    if (!open_item(self, error))
        return FALSE;
    self->own = shape_of(&self->item);
    g_mutex_lock(&bank->lock);
    bank->shapes[self->number] = self->own;
    g_mutex_unlock(&bank->lock);
    return TRUE;
}

/* The key has the rate that is wanted, and the clip's own as its factor. */
static SpfPlan *make_plan(gconstpointer unused, SpfPlanKey key, SpfKernelError *error)
{
    if (key.factor == key.rate)
        return spf_gain_plan(1, 1, error);
    return spf_resample_plan((int)key.factor, key.rate, error);
}

gboolean spf_bank_clip_open(SpfBankClip *self, SpfBank *bank, guint number, int rate,
                            GError **error)
{
    *self = (SpfBankClip){.bank = bank, .number = number, .rate = rate};
    if (!find_shape(self, error))
        return blame(self, error);

    SpfKernelError cause;
    const SpfPlanKey key = {.factor = self->own.rate, .rate = rate};
    self->plan = spf_plan_cache_get(bank->plans, key, make_plan, NULL, &cause);
    if (!self->plan) {
        (void)spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
        return blame(self, error);
    }
    const SpfPlan *plan = spf_plan_of(self->plan);
    self->length = plan->geometry->length(plan, self->own.length);
    const gboolean is_unchanged = self->own.is_mono_s16 && self->own.rate == rate;
    self->format = bank->gives_integers && is_unchanged ? SPF_S16 : SPF_F32;
    return TRUE;
}

void spf_bank_clip_clear(SpfBankClip *self)
{
    spf_item_clear(&self->item);
    g_clear_pointer(&self->plan, g_bytes_unref);
}

/* Reads and resamples a range. */
static gboolean compute(SpfBankClip *self, gint64 first, gint64 count, float *samples,
                        GError **error)
{
    const SpfPlan *plan = spf_plan_of(self->plan);
    const gint64 begin = MAX(plan->geometry->needs(plan, first), 0);
    const gint64 end =
        MIN(plan->geometry->needs(plan, first + count) + 2 * plan->delay, self->own.length);
    g_autoptr(GstBuffer) input = spf_item_read_range(&self->item, begin, end - begin, error);
    GstMapInfo map;
    if (!input || !spf_buffer_map(input, &map, GST_MAP_READ, error))
        return FALSE;

    SpfSpan span = {.plan = plan,
                    .pcm = self->item.format.pcm,
                    .input = map.data,
                    .input_first = begin,
                    .input_count = end - begin,
                    .input_total = self->own.length,
                    .output_first = first,
                    .output_count = count};
    span.output = samples;
    span.pcm.channel = 0;
    SpfBackend *cpu = self->bank->cpu.cpu;
    SpfKernelError cause;
    const gboolean ok = cpu->run(cpu, &span, 1, &cause);
    gst_buffer_unmap(input, &map);
    if (!ok)
        return spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
    if (span.saw_non_finite)
        return spf_throw(error, SPF_ERROR_FORMAT, "it holds NaN, infinity or an absurd value");
    return TRUE;
}

static SpfBlockKey key_of(const SpfBankClip *self, gint64 index)
{
    return (SpfBlockKey){.clip = self->number, .rate = self->rate, .index = index};
}

static const guint8 *find_block(const SpfBankClip *self, gint64 index)
{
    return spf_block_cache_find(self->bank->blocks, key_of(self, index));
}

static GstBuffer *read_range(SpfBankClip *self, gint64 first, gint64 count, GError **error)
{
    if (self->format == SPF_S16)
        return spf_item_read_range(&self->item, first, count, error);
    gpointer samples;
    g_autoptr(GstBuffer) floats = spf_buffer_new(sizeof(float) * count, &samples, error);
    if (!floats || !compute(self, first, count, samples, error))
        return NULL;
    return g_steal_pointer(&floats);
}

/* Reads the blocks from `index` on that are not kept and begin before sample `end`, as far as one
 * run goes. They are offered to the cache, and returned. */
static GstBuffer *load_run(SpfBankClip *self, gint64 index, gint64 end, GError **error)
{
    gint64 next = index + 1;
    while (next < index + MAX_RUN && next * SPF_BLOCK_SAMPLES < end && !find_block(self, next))
        next++;
    const gint64 first = index * SPF_BLOCK_SAMPLES;
    const gint64 count = MIN(next * SPF_BLOCK_SAMPLES, self->length) - first;

    g_autoptr(GstBuffer) run = read_range(self, first, count, error);
    GstMapInfo map;
    if (!run || !spf_buffer_map(run, &map, GST_MAP_READ, error))
        return NULL;
    const gsize block_size = (gsize)SPF_BLOCK_SAMPLES * spf_sample_size(self->format);
    for (gsize done = 0; done < map.size; done += block_size)
        spf_block_cache_add(self->bank->blocks, key_of(self, index++), map.data + done,
                            MIN(map.size - done, block_size));
    gst_buffer_unmap(run, &map);
    return g_steal_pointer(&run);
}

/* For a clip whose recording has just been decoded whole. A fault in the rest of it is left to
 * those who need that part. */
static void keep_whole(SpfBankClip *self)
{
    const SpfBank *bank = self->bank;
    const SpfSegment *segment = spf_catalogue_segment(bank->corpus->catalogue, self->number);
    const gboolean fits =
        self->length * spf_sample_size(self->format) <= spf_block_cache_room(bank->blocks);
    self->is_wasteful = self->item.clip && (!fits || (segment && segment->start > 0));
    for (gint64 index = 0; fits && index * SPF_BLOCK_SAMPLES < self->length; index++) {
        if (find_block(self, index))
            continue;
        g_autoptr(GstBuffer) run = load_run(self, index, self->length, NULL);
        if (!run)
            return;
    }
}

static gboolean reopen(SpfBankClip *self, GError **error)
{
    if (!open_item(self, error))
        return FALSE;
    const SpfBankShape now = shape_of(&self->item), before = self->own;
    if (now.length != before.length || now.rate != before.rate ||
        now.is_mono_s16 != before.is_mono_s16)
        return spf_throw(error, SPF_ERROR_READ, "it has changed since it was first read");
    return TRUE;
}

gboolean spf_bank_clip_read(SpfBankClip *self, gint64 first, gint64 count, void *samples,
                            GError **error)
{
    const SpfItem *item = &self->item;
    const gsize size = spf_sample_size(self->format);
    for (gint64 done = 0; done < count;) {
        const gint64 index = (first + done) / SPF_BLOCK_SAMPLES;
        const gint64 offset = (first + done) % SPF_BLOCK_SAMPLES;
        guint8 *target = (guint8 *)samples + size * done;
        const guint8 *block = find_block(self, index);
        if (block) {
            const gint64 part = MIN(count - done, SPF_BLOCK_SAMPLES - offset);
            memcpy(target, block + size * offset, size * part);
            done += part;
            continue;
        }
        if (!item->utterance && !reopen(self, error))
            return blame(self, error);
        g_autoptr(GstBuffer) run = load_run(self, index, first + count, error);
        if (!run)
            return blame(self, error);
        done +=
            (gint64)(gst_buffer_extract(run, size * offset, target, size * (count - done)) / size);
    }
    if (item->buffer || (item->clip && item->clip->costly))
        keep_whole(self);
    return TRUE;
}
