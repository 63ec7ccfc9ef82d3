#include "gst/corpus/decoder.h"

#include "gst/corpus/libav/interface.h"
#include "gst/system/log.h"

#include <dlfcn.h>

/* Three minutes at 48 kHz. More than that waits in a temporary file. */
#define MAX_MEMORY_BYTES (32 << 20)
#define SPILL_BYTES (1 << 20)
/* Most utterances fit, so few are moved as they grow. */
#define FIRST_BYTES (4 << 20)

typedef struct {
    const SpfLibavModule *module;
    char *problem;
} Loaded;

/* Installed, it lies in speechfeat/ beside this library, and in a wheel beside it. */
static char *find_module(void)
{
    static const char *const places[] = {"speechfeat", ".", "corpus/libav"};
    Dl_info self = {0};
    dladdr(places, &self);
    g_autofree char *folder = g_path_get_dirname(self.dli_fname ? self.dli_fname : "");
    for (guint i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], SPF_LIBAV_FILE, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return g_build_filename(folder, places[0], SPF_LIBAV_FILE, NULL);
}

static gpointer load(gpointer path)
{
    static Loaded loaded;
    /* A program that uses the libraries itself may have a log of its own, which must stay. */
    const gboolean host_has_libraries = dlopen(SPF_AVUTIL_FILE, RTLD_LAZY | RTLD_NOLOAD) != NULL;
    spf_info(SPF_LOG_CORPUS, "opening '%s'", (char *)path);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const SpfLibavModule *module = library ? dlsym(library, SPF_LIBAV_SYMBOL) : NULL;
    if (!module)
        loaded.problem = g_strdup(dlerror());
    else if (!g_str_equal(module->version, SPF_VERSION))
        loaded.problem = g_strdup_printf("%s is of speechfeat %s", (char *)path, module->version);
    else
        loaded.module = module;
    if (loaded.module && !host_has_libraries)
        loaded.module->take_over_log();
    return &loaded;
}

static char *module_path;

/* The library may have been found by a relative path, and the program may change its folder. */
static __attribute__((constructor)) void note_module_path(void)
{
    g_autofree char *path = find_module();
    module_path = g_canonicalize_filename(path, NULL);
}

static const SpfLibavModule *get_module(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const Loaded *loaded = g_once(&once, load, module_path);
    if (!loaded->module)
        g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED,
                    "it is neither plain WAV nor ordinary FLAC, and the module for other audio "
                    "cannot be opened (%s); install FFmpeg's libraries, or speechfeat again",
                    loaded->problem);
    return loaded->module;
}

typedef struct {
    SpfLibavJob job;
    const SpfExtent *source;
    const SpfCancel *cancel;
    GError *error; /* ours, with which the job was ended */

    SpfBytes memory;
    int file; /* which holds what came before `memory`, or -1 */
    gint64 file_size;
    /* Or, for a part, the caller's room. */
    guint8 *part, *part_end;
} Work;

static void clear_work(Work *work)
{
    g_clear_error(&work->error);
    spf_bytes_clear(&work->memory);
    if (work->file >= 0)
        close(work->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, clear_work)

static gboolean may_go_on(Work *self)
{
    if (!self->error && spf_is_cancelled(self->cancel))
        g_set_error(&self->error, SPF_ERROR, SPF_ERROR_FAILED, "reading was cancelled");
    return !self->error;
}

static gssize read_source(gpointer work, void *data, gint64 size, gint64 position)
{
    Work *self = work;
    const gssize count = may_go_on(self) ? spf_extent_read(self->source, data, size, position) : -1;
    if (count < 0 && !self->error)
        spf_set_errno_error(&self->error, SPF_ERROR_READ, "cannot read it");
    return count;
}

static gboolean spill(Work *self)
{
    if (self->file < 0)
        self->file = spf_open_temporary(&self->error);
    if (self->file < 0 || !spf_write_temporary(self->file, self->memory.data, self->memory.size,
                                               self->file_size, &self->error))
        return FALSE;
    self->file_size += (gint64)self->memory.size;
    self->memory.size = 0;
    return TRUE;
}

static void *append(gpointer work, int frames)
{
    Work *self = work;
    const SpfLibavShape *shape = &self->job.shape;
    const gsize size = (gsize)frames * shape->channels * spf_sample_size(shape->format);
    if (self->part) {
        if (size > (gsize)(self->part_end - self->part))
            return NULL;
        self->part += size;
        return self->part - size;
    }
    const gsize most = self->file < 0 ? MAX_MEMORY_BYTES : SPILL_BYTES;
    if (!may_go_on(self) || (self->memory.size + size > most && !spill(self)))
        return NULL;
    if (!self->memory.data && spf_bytes_extend(&self->memory, FIRST_BYTES, "decoded audio", NULL))
        self->memory.size = 0;
    return spf_bytes_extend(&self->memory, size, "decoded audio", &self->error);
}

static void init_work(Work *self, const SpfExtent *source, SpfLibavTask task)
{
    *self = (Work){.job = {.task = task,
                           .size = source->size,
                           .is_open_ended = source->is_open_ended,
                           .is_piped = source->is_piped,
                           .read = read_source,
                           .append = append,
                           .owner = self},
                   .source = source,
                   .file = -1};
}

static gboolean run(Work *self, GError **error)
{
    const SpfLibavModule *module = get_module(error);
    if (!module)
        return FALSE;
    const SpfLibavJob *job = &self->job;
    module->run(&self->job);
    if (!self->error && self->file >= 0)
        spill(self);
    if (self->error) {
        g_propagate_error(error, g_steal_pointer(&self->error));
        return FALSE;
    }
    if (job->is_out_of_memory)
        return spf_throw(error, SPF_ERROR_FAILED, "%s", job->failure);
    if (*job->failure || !job->shape.rate)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s", *job->damage ? job->damage : job->failure);
    return TRUE;
}

gboolean spf_decoder_open(SpfAudio *audio, const SpfAudioOptions *options, GError **error)
{
    g_auto(Work) work;
    init_work(&work, &audio->source, options->length_only ? SPF_LIBAV_MEASURE : SPF_LIBAV_DECODE);
    work.cancel = options->access.cancel;
    work.job.is_bare_wave = audio->is_bare_wave;
    work.job.passes_damage = options->allow_truncated && !options->has_segments;
    if (!run(&work, error))
        return FALSE;

    const SpfLibavShape *shape = &work.job.shape;
    audio->format = shape->format;
    audio->channels = shape->channels;
    audio->rate = shape->rate;
    audio->frames = shape->frames;
    audio->costly |= !shape->is_pcm;
    if (*work.job.damage && !audio->damage)
        audio->damage = g_strdup(work.job.damage);
    audio->kind = shape->is_pcm ? SPF_AUDIO_LIBRARY_PCM : SPF_AUDIO_PLAIN;
    if (shape->is_pcm)
        return TRUE;

    if (audio->fd >= 0)
        close(audio->fd);
    audio->fd = g_steal_fd(&work.file);
    audio->source = (SpfExtent){.fd = audio->fd, .size = work.file_size};
    if (audio->fd < 0) {
        audio->memory = g_steal_pointer(&work.memory.data);
        audio->source = (SpfExtent){.memory = audio->memory, .size = (gint64)work.memory.size};
    }
    return TRUE;
}

gboolean spf_decoder_read(const SpfAudio *audio, gint64 first, gint64 count, void *frames,
                          GError **error)
{
    g_auto(Work) work;
    init_work(&work, &audio->source, SPF_LIBAV_DECODE_PART);
    work.job.is_bare_wave = audio->is_bare_wave;
    work.job.first = first;
    work.job.count = count;
    work.part = frames;
    work.part_end = work.part + count * spf_audio_frame_size(audio);
    return run(&work, error) &&
           (work.part == work.part_end ||
            spf_throw(error, SPF_ERROR_READ, "it changed while it was being read"));
}

gboolean spf_decoder_recognise(const SpfExtent *beginning, GError **error)
{
    const SpfLibavModule *module = get_module(error);
    g_auto(Work) work;
    init_work(&work, beginning, SPF_LIBAV_MEASURE);
    return module && (module->recognises(&work.job) ||
                      spf_throw(error, SPF_ERROR_FORMAT, "%s", work.job.failure));
}
