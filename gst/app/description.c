#include "gst/app/description.h"

#include "gst/base/graph.h"
#include "gst/operations/operations.h"
#include "gst/system/suggest.h"

static gboolean is_filter(const GstElement *element)
{
    return element->numsinkpads == 1 && element->numsrcpads == 1;
}

static gboolean list_elements(SpfDescription *self, GError **error)
{
    GstBin *bin = GST_BIN(self->bin);
    const guint count = bin->numchildren;
    g_autoptr(GstPad) pad = gst_bin_find_unlinked_pad(bin, GST_PAD_SINK);
    while (pad && self->elements->len < count) {
        GstElement *element = GST_PAD_PARENT(pad);
        if (!is_filter(element))
            break;
        g_ptr_array_add(self->elements, element);
        gst_object_unref(pad);
        pad = gst_pad_get_peer(element->srcpads->data);
    }
    if (!pad && count && self->elements->len == count)
        return TRUE;
    g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                "the line must be one row of elements without a source, a sink or a branch, such "
                "as 'tempo-augment ! fbank'");
    for (const GList *child = bin->children; child; child = child->next)
        if (!is_filter(child->data))
            return spf_rethrow(error, "%s: ", spf_element_kind(child->data));
    return FALSE;
}

static char *suggest_element(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const SpfOperation *const *operation = spf_operations; *operation; operation++)
        g_ptr_array_add(names, (gpointer)(*operation)->options.name);
    return spf_suggest(name, names);
}

/* What is wrong with a word "name=value" of one of our elements, if the parser's message is about
 * that word. */
static gboolean check_property(const SpfOperation *operation, const char *word, const char *message,
                               GError **error)
{
    const char *sign = strchr(word, '=');
    if (!sign)
        return TRUE;
    g_autofree char *name = g_strndup(word, sign - word);
    g_autofree char *quoted = g_strconcat("\"", name, "\"", NULL);
    g_autoptr(GHashTable) values = spf_values_new();
    return !strstr(message, quoted) || !strstr(message, operation->options.name) ||
           spf_values_parse(values, &operation->options, name, sign + 1, error);
}

/* The parser names a fault only in a translated message, and gives no remedy. So this looks for it
 * among the plain words of our own elements. */
static gboolean find_fault(const char *text, const GError *cause, GError **error)
{
    g_auto(GStrv) elements = g_strsplit(text, "!", -1);
    const SpfOperation *before = NULL;
    for (char **element = elements; *element; element++) {
        g_auto(GStrv) words = g_strsplit_set(g_strstrip(*element), " \t\r\n", -1);
        const SpfOperation *operation = *words ? spf_operation_find(*words) : NULL;
        if (cause->code == GST_PARSE_ERROR_LINK && before && operation &&
            before->output != operation->input)
            return spf_throw(error, SPF_ERROR_SETTINGS, "%s takes %s, but %s gives %s", *words,
                             spf_media_name(operation->input), before->options.name,
                             spf_media_name(before->output));
        for (char **word = words + 1; operation && *word; word++)
            if (!check_property(operation, *word, cause->message, error))
                return FALSE;
        before = operation;
    }
    return TRUE;
}

static void explain(const GError *cause, const char *text, GstParseContext *context, GError **error)
{
    g_auto(GStrv) missing = gst_parse_context_get_missing_elements(context);
    g_autoptr(GError) fault = NULL;
    g_autofree char *advice = NULL;
    if (cause->code == GST_PARSE_ERROR_NO_SUCH_ELEMENT && missing && *missing)
        advice = suggest_element(*missing);
    else if (!find_fault(text, cause, &fault))
        advice = g_strconcat(": ", fault->message, NULL);
    g_set_error(error, cause->domain, cause->code, "%s%s", cause->message, advice ? advice : "");
}

static gboolean begins_with_caps(const char *text)
{
    text += strspn(text, " \t\r\n\"'");
    return g_str_has_prefix(text, "audio/") || g_str_has_prefix(text, "application/");
}

/* To the parser, caps can only stand between two elements. */
static char *enclose_caps(const char *text)
{
    const char *link = strrchr(text, '!');
    return g_strconcat(begins_with_caps(text) ? "identity ! " : "", text,
                       begins_with_caps(link ? link + 1 : text) ? " ! identity" : "", NULL);
}

gboolean spf_description_parse(SpfDescription *self, const char *text, GError **error)
{
    *self = (SpfDescription){.elements = g_ptr_array_new()};
    if (!text[strspn(text, " \t\r\n")])
        return TRUE;

    g_autoptr(GstParseContext) context = gst_parse_context_new();
    g_autoptr(GError) cause = NULL;
    g_autofree char *enclosed = enclose_caps(text);
    GstElement *bin = gst_parse_bin_from_description_full(enclosed, FALSE, context,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    if (!bin) {
        explain(cause, text, context, error);
        return FALSE;
    }
    self->bin = gst_object_ref_sink(bin);
    return list_elements(self, error);
}

void spf_description_clear(SpfDescription *self)
{
    g_clear_pointer(&self->elements, g_ptr_array_unref);
    gst_clear_object(&self->bin);
}
