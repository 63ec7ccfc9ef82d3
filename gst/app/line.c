#include "gst/app/line.h"

#include "gst/app/call.h"
#include "gst/app/description.h"
#include "gst/base/graph.h"
#include "gst/base/properties.h"
#include "gst/filter/filter.h"
#include "gst/operations/operations.h"
#include "gst/system/suggest.h"

/* One of our elements, while its options are put together. */
typedef struct {
    const SpfOperation *operation;
    const char *name;
    SpfValues *values, *defaults;
} Draft;

static void clear_draft(gpointer data)
{
    Draft *draft = data;
    g_hash_table_unref(draft->values);
    g_hash_table_unref(draft->defaults);
}

static gboolean has_default_properties(GObject *element)
{
    guint count;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint i = 0; i < count; i++) {
        g_auto(GValue) value = G_VALUE_INIT;
        if (specs[i]->owner_type == GST_TYPE_OBJECT ||
            (specs[i]->flags & G_PARAM_READWRITE) != G_PARAM_READWRITE)
            continue;
        g_object_get_property(element, specs[i]->name, &value);
        if (!g_param_value_defaults(specs[i], &value))
            return FALSE;
    }
    return TRUE;
}

static void clear_filter(gpointer filter)
{
    gst_caps_unref(((SpfCapsFilter *)filter)->caps);
}

/* `place` is the number of our elements before it. */
static void note_foreign(SpeechfeatLine *self, gpointer element, guint place)
{
    const char *kind = spf_element_kind(element);
    const gboolean passes_on = g_str_equal(kind, "queue") || g_str_equal(kind, "identity");
    if (passes_on && has_default_properties(element)) {
        spf_info(SPF_LOG_APP, "%s changes nothing, and is left out", kind);
        return;
    }
    spf_info(SPF_LOG_APP, "%s is another project's, so the line runs in a pipeline", kind);
    self->needs_pipeline = TRUE;
    if (g_str_equal(kind, "capsfilter")) {
        SpfCapsFilter filter = {.place = place};
        g_object_get(element, "caps", &filter.caps, NULL);
        g_array_append_val(self->filters, filter);
    } else if (!self->foreign && !passes_on) {
        self->foreign = kind;
    }
}

static gboolean check_is_any_option(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const SpfOperation *const *operation = spf_operations; *operation; operation++) {
        if (spf_option_find(&(*operation)->options, name))
            return TRUE;
        FOR_EACH_OPTION (option, &(*operation)->options)
            g_ptr_array_add(names, (gpointer)option->name);
    }
    g_autofree char *suggestion = spf_suggest(name, names);
    return spf_throw(error, SPF_ERROR_SETTINGS, "no element has an option '%.80s'%s", name,
                     suggestion);
}

static gboolean set_default(GArray *drafts, const char *name, const char *value, GError **error)
{
    if (!check_is_any_option(name, error))
        return FALSE;
    for (guint i = 0; i < drafts->len; i++) {
        const Draft *draft = &g_array_index(drafts, Draft, i);
        const SpfOptionSet *set = &draft->operation->options;
        if (spf_option_find(set, name) &&
            !spf_values_parse(draft->defaults, set, name, value, error))
            return spf_rethrow(error, "%s: ", set->name);
    }
    return TRUE;
}

static gboolean set_option(GArray *drafts, const char *option, GError **error)
{
    const char *value;
    g_autofree char *element = spf_split_option(option, &value, error);
    if (!element)
        return FALSE;
    char *name = strrchr(element, '.');
    if (!name)
        return set_default(drafts, element, value, error);

    *name++ = '\0';
    gboolean found = FALSE;
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    for (guint i = 0; i < drafts->len; i++) {
        const Draft *draft = &g_array_index(drafts, Draft, i);
        const SpfOptionSet *set = &draft->operation->options;
        g_ptr_array_add(kinds, (gpointer)set->name);
        if (!g_str_equal(element, draft->name) && !g_str_equal(element, set->name))
            continue;
        if (!spf_values_parse(draft->values, set, name, value, error))
            return FALSE;
        found = TRUE;
    }
    if (found)
        return TRUE;
    g_autofree char *suggestion = spf_suggest(element, kinds);
    return spf_throw(error, SPF_ERROR_SETTINGS, "the line has no speechfeat element called '%s'%s",
                     element, suggestion);
}

static gboolean add_step(SpeechfeatLine *self, const Draft *draft, GError **error)
{
    g_autoptr(SpfSettings) settings =
        spf_settings_new(&draft->operation->options, draft->defaults, draft->values, error);
    if (!settings || !spf_line_append(self->steps, draft->operation, settings, error))
        return FALSE;

    const SpfTraits *traits = &self->steps->steps[self->steps->count - 1].traits;
    if (traits->byproduct_location)
        return spf_throw(
            error, SPF_ERROR_SETTINGS, "%s needs one pass over a whole corpus; use gst-launch-1.0",
            traits->byproduct == SPF_BYPRODUCT_STATISTICS ? "write-stats" : "write-vad");
    if (traits->dependence && !self->dependence) {
        self->dependence = g_strjoin(" ", settings->set->name, traits->dependence, NULL);
        self->remedy = traits->remedy;
    }
    return TRUE;
}

/* The line names a variant even of an utterance that is skipped, and needs no format for that. */
static char *find_prefix(const SpfLine *line, guint variant)
{
    g_autoptr(SpfUtterance) utterance = spf_utterance_new("", NULL);
    utterance->skipped = g_strdup("");
    const SpfLineInput input = {
        .utterance = utterance, .format = &(SpfFormat){0}, .variant = variant};
    g_auto(SpfPrepared) prepared;
    spf_line_prepare(line, input, &prepared, NULL);
    return g_strdup(prepared.utterance->key);
}

static gboolean list_variants(SpeechfeatLine *self, GError **error)
{
    guint variants = 1, expanders = 0;
    for (guint i = 0; i < self->steps->count; i++) {
        const SpfStep *step = &self->steps->steps[i];
        variants = MAX(variants, step->traits.variants);
        expanders += step->traits.expands;
    }
    if (variants > 1 && (expanders > 1 || self->needs_pipeline))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "a line with expand=true can have no second one, and no element of "
                         "another project");
    for (guint i = 0; i < variants; i++)
        g_ptr_array_add(self->prefixes, find_prefix(self->steps, i));
    return TRUE;
}

static gboolean build(SpeechfeatLine *self, const char *const *options, GError **error)
{
    g_auto(SpfDescription) description;
    if (!spf_description_parse(&description, self->description, error))
        return FALSE;
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(Draft));
    g_array_set_clear_func(drafts, clear_draft);
    for (guint i = 0; i < description.elements->len; i++) {
        gpointer element = description.elements->pdata[i];
        Draft draft = {.operation = spf_filter_get_operation(element),
                       .name = GST_OBJECT_NAME(element)};
        if (g_str_equal(spf_element_kind(element), "endpointer"))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "endpointer makes many utterances of one, and this line gives one "
                             "output for each input; run it with a source, in a reader or in "
                             "gst-launch-1.0, or write segments first and read those");
        if (!draft.operation) {
            note_foreign(self, element, drafts->len);
            continue;
        }
        draft.values = spf_properties_get_values(element);
        draft.defaults = spf_values_new();
        g_array_append_val(drafts, draft);
    }

    for (; options && *options; options++)
        if (!set_option(drafts, *options, error))
            return FALSE;
    for (guint i = 0; i < drafts->len; i++) {
        const Draft *draft = &g_array_index(drafts, Draft, i);
        if (!add_step(self, draft, error))
            return spf_rethrow(error, "%s: ", draft->operation->options.name);
    }
    g_autoptr(GArray) provenance = spf_provenance_new();
    return spf_line_place(self->steps, &(SpfPlacement){0}, provenance, NULL, error) &&
           list_variants(self, error);
}

SpeechfeatLine *speechfeat_line_new(const char *description, const char *const *options,
                                    GError **error)
{
    g_return_val_if_fail(description, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (!speechfeat_init(error))
        return NULL;
    spf_info(SPF_LOG_APP, "making the line '%s'", description);
    g_autoptr(SpeechfeatLine) self = g_atomic_rc_box_new0(SpeechfeatLine);
    self->steps = spf_line_new();
    self->description = g_strdup(description);
    self->prefixes = g_ptr_array_new_with_free_func(g_free);
    self->filters = g_array_new(FALSE, FALSE, sizeof(SpfCapsFilter));
    g_array_set_clear_func(self->filters, clear_filter);
    GError *cause = NULL;
    return build(self, options, &cause) ? g_steal_pointer(&self) : spf_return_error(error, cause);
}

SpeechfeatLine *spf_app_line_ref(SpeechfeatLine *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_line(gpointer data)
{
    SpeechfeatLine *self = data;
    spf_line_unref(self->steps);
    g_free(self->description);
    g_free(self->dependence);
    g_ptr_array_unref(self->prefixes);
    g_array_unref(self->filters);
}

void speechfeat_line_free(SpeechfeatLine *self)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (self)
        g_atomic_rc_box_release_full(self, clear_line);
}

static SpeechfeatMedia public_media(SpfMedia media)
{
    return media == SPF_AUDIO ? SPEECHFEAT_MEDIA_AUDIO : SPEECHFEAT_MEDIA_FEATURES;
}

SpeechfeatMedia speechfeat_line_get_input(const SpeechfeatLine *self)
{
    const SpfLine *line = self->steps;
    return line->count ? public_media(line->steps[0].operation->input) : SPEECHFEAT_MEDIA_ANY;
}

SpeechfeatMedia speechfeat_line_get_output(const SpeechfeatLine *self)
{
    const SpfLine *line = self->steps;
    if (!line->count)
        return SPEECHFEAT_MEDIA_ANY;
    return public_media(line->steps[line->count - 1].operation->output);
}

const char *speechfeat_line_get_foreign(const SpeechfeatLine *self)
{
    return self->foreign;
}

const char *speechfeat_line_get_unpredictable(const SpeechfeatLine *self)
{
    const guint index = spf_line_find_needs_results(self->steps, 0);
    if (self->foreign || index == self->steps->count)
        return self->foreign;
    return self->steps->steps[index].operation->options.name;
}

const char *speechfeat_line_get_dependence(const SpeechfeatLine *self)
{
    return self->dependence;
}

const char *speechfeat_line_get_remedy(const SpeechfeatLine *self)
{
    return self->remedy;
}

int speechfeat_line_get_variants(const SpeechfeatLine *self)
{
    return (int)self->prefixes->len;
}

const char *speechfeat_line_get_prefix(const SpeechfeatLine *self, int variant)
{
    g_return_val_if_fail((guint)variant < self->prefixes->len, NULL);
    return self->prefixes->pdata[variant];
}

float speechfeat_line_get_silence(const SpeechfeatLine *self)
{
    for (guint i = self->steps->count; i-- > 0;)
        if (!isnan(self->steps->steps[i].traits.silence))
            return (float)self->steps->steps[i].traits.silence;
    return 0;
}

double speechfeat_line_get_frame_rate(const SpeechfeatLine *self)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfFormat any_audio = spf_audio_format(SPF_F32, 1, 16000);
    SpfFormat output;
    if (self->foreign || !spf_line_output_format(self->steps, &any_audio, &output, NULL) ||
        !output.dim)
        return 0;
    return (double)output.rate_n / output.rate_d;
}

gboolean spf_app_line_expands(const SpeechfeatLine *self)
{
    return self->prefixes->len > 1 || *speechfeat_line_get_prefix(self, 0);
}

const char *spf_app_line_cpu_only(const SpeechfeatLine *self)
{
    for (guint i = 0; i < self->steps->count; i++)
        if (self->steps->steps[i].traits.cpu_only)
            return self->steps->steps[i].traits.cpu_only;
    if (!self->needs_pipeline)
        return NULL;
    return self->foreign ? self->foreign : "another project's element";
}

gboolean spf_app_line_check_single(const SpeechfeatLine *self, GError **error)
{
    if (self->prefixes->len > 1)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "expand is for making a corpus larger; leave it out, and each call draws "
                         "from the factors");
    return TRUE;
}

gboolean spf_app_line_check_caps(const SpeechfeatLine *self, const SpfFormat *input, GError **error)
{
    for (guint i = 0; i < self->filters->len; i++) {
        const SpfCapsFilter *filter = &g_array_index(self->filters, SpfCapsFilter, i);
        g_autoptr(SpfLine) before = spf_line_slice(self->steps, 0, filter->place);
        SpfFormat format;
        if (!spf_line_output_format(before, input, &format, error))
            return FALSE;
        g_autoptr(GstCaps) caps = spf_format_to_caps(&format, FALSE);
        if (gst_caps_can_intersect(caps, filter->caps))
            continue;
        g_autofree char *wanted = gst_caps_to_string(filter->caps);
        g_autofree char *given = gst_caps_to_string(caps);
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the line asks for '%s' but has '%s' there, and caps convert nothing",
                         wanted, given);
    }
    return TRUE;
}

gboolean spf_app_line_check_independent(const SpeechfeatLine *self, GError **error)
{
    if (self->dependence)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s depends on other utterances; %s",
                         self->dependence, self->remedy);
    return TRUE;
}
