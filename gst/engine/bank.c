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
/* A clip that is decoded whole to open it is kept whole, if so many of its size would fit. */
#define MIN_WHOLE_CLIPS 2

typedef struct {
    gint64 length;
    int rate; /* 0 until the clip has been opened */
} Shape;

struct SpfBank {
    SpfCorpus *corpus;
    SpfBackends cpu;
    SpfPlanCache *plans;
    SpfBlockCache *blocks;
    gint64 max_memory;

    GMutex lock;
    Shape *shapes;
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
                      .max_memory = options->max_memory,
                      .shapes = g_new0(Shape, corpus->catalogue->entries->len)};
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

static gboolean find_shape(SpfBankClip *self, GError **error)
{
    SpfBank *bank = self->bank;
    g_mutex_lock(&bank->lock);
    Shape shape = bank->shapes[self->number];
    g_mutex_unlock(&bank->lock);
    if (!shape.rate) {
        if (!open_item(self, error))
            return FALSE;
        shape = (Shape){.length = self->item.utterance->length, .rate = self->item.format.rate_n};
        g_mutex_lock(&bank->lock);
        bank->shapes[self->number] = shape;
        g_mutex_unlock(&bank->lock);
    }
    self->own_length = shape.length;
    self->own_rate = shape.rate;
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
    const SpfPlanKey key = {.factor = self->own_rate, .rate = rate};
    self->plan = spf_plan_cache_get(bank->plans, key, make_plan, NULL, &cause);
    if (!self->plan) {
        (void)spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
        return blame(self, error);
    }
    const SpfPlan *plan = spf_plan_of(self->plan);
    self->length = plan->geometry->length(plan, self->own_length);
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
        MIN(plan->geometry->needs(plan, first + count) + 2 * plan->delay, self->own_length);
    g_autoptr(GstBuffer) input = spf_item_read_range(&self->item, begin, end - begin, error);
    GstMapInfo map;
    if (!input || !spf_buffer_map(input, &map, GST_MAP_READ, error))
        return FALSE;

    SpfSpan span = {.plan = plan,
                    .pcm = self->item.format.pcm,
                    .input = map.data,
                    .input_first = begin,
                    .input_count = end - begin,
                    .input_total = self->own_length,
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

/* The blocks from `index` on that are not kept and begin before sample `end`, as far as one run
 * goes. They are kept, and returned. */
static GstBuffer *load_run(SpfBankClip *self, gint64 index, gint64 end, GError **error)
{
    SpfBlockCache *blocks = self->bank->blocks;
    gint64 next = index + 1;
    while (next < index + MAX_RUN && next * SPF_BLOCK_SAMPLES < end &&
           !spf_block_cache_has(blocks, key_of(self, next)))
        next++;
    const gint64 first = index * SPF_BLOCK_SAMPLES;
    const gint64 count = MIN(next * SPF_BLOCK_SAMPLES, self->length) - first;

    gpointer samples;
    g_autoptr(GstBuffer) run = spf_buffer_new(sizeof(float) * count, &samples, error);
    if (!run || !compute(self, first, count, samples, error))
        return NULL;
    for (gint64 done = 0; done < count; done += SPF_BLOCK_SAMPLES)
        spf_block_cache_add(blocks, key_of(self, index++), (float *)samples + done,
                            MIN(count - done, SPF_BLOCK_SAMPLES));
    return g_steal_pointer(&run);
}

/* A fault here is left to those who need the part that has it. */
static void keep_whole(SpfBankClip *self)
{
    for (gint64 index = 0; index * SPF_BLOCK_SAMPLES < self->length; index++) {
        if (spf_block_cache_has(self->bank->blocks, key_of(self, index)))
            continue;
        g_autoptr(GstBuffer) run = load_run(self, index, self->length, NULL);
        if (!run)
            return;
    }
}

/* For a clip whose recording has just been decoded whole. */
static void use_decoded(SpfBankClip *self)
{
    const SpfBank *bank = self->bank;
    const SpfSegment *segment = spf_catalogue_segment(bank->corpus->catalogue, self->number);
    const gboolean fits =
        self->length * (gint64)sizeof(float) <= bank->max_memory / MIN_WHOLE_CLIPS;
    if (fits)
        keep_whole(self);
    self->is_wasteful = self->item.clip && (!fits || (segment && segment->start > 0));
}

static gboolean reopen(SpfBankClip *self, GError **error)
{
    if (!open_item(self, error))
        return FALSE;
    if (self->item.utterance->length != self->own_length ||
        self->item.format.rate_n != self->own_rate)
        return spf_throw(error, SPF_ERROR_READ, "it has changed since it was first read");
    return TRUE;
}

gboolean spf_bank_clip_read(SpfBankClip *self, gint64 first, gint64 count, float *samples,
                            GError **error)
{
    const SpfItem *item = &self->item;
    for (gint64 done = 0, part; done < count; done += part) {
        const gint64 index = (first + done) / SPF_BLOCK_SAMPLES;
        const gint64 offset = (first + done) % SPF_BLOCK_SAMPLES;
        part = MIN(count - done, SPF_BLOCK_SAMPLES - offset);
        if (spf_block_cache_read(self->bank->blocks, key_of(self, index), offset, part,
                                 samples + done))
            continue;
        if (!item->utterance && !reopen(self, error))
            return blame(self, error);
        g_autoptr(GstBuffer) run = load_run(self, index, first + count, error);
        if (!run)
            return blame(self, error);
        const gsize copied = gst_buffer_extract(run, sizeof(float) * offset, samples + done,
                                                sizeof(float) * (count - done));
        part = (gint64)(copied / sizeof(float));
    }

    if (item->buffer || (item->clip && item->clip->costly))
        use_decoded(self);
    return TRUE;
}
