#include "gst/app/description.h"

#include "gst/operations/operations.h"
#include "gst/system/suggest.h"

const char *spf_element_kind(gpointer element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory ? GST_OBJECT_NAME(factory) : "bin";
}

static gboolean list_elements(SpfDescription *self, GError **error)
{
    GstBin *bin = GST_BIN(self->bin);
    const guint count = bin->numchildren;
    g_autoptr(GstPad) pad = gst_bin_find_unlinked_pad(bin, GST_PAD_SINK);
    while (pad && self->elements->len < count) {
        GstElement *element = GST_PAD_PARENT(pad);
        if (element->numsinkpads != 1 || element->numsrcpads != 1)
            break;
        g_ptr_array_add(self->elements, element);
        gst_object_unref(pad);
        pad = gst_pad_get_peer(element->srcpads->data);
    }
    if (pad || !count || self->elements->len != count)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the line must be one row of elements without a source, a sink or a "
                         "branch, such as 'tempo-augment ! fbank'");
    return TRUE;
}

static char *suggest_element(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const SpfOperation *const *operation = spf_operations; *operation; operation++)
        g_ptr_array_add(names, (gpointer)(*operation)->options.name);
    return spf_suggest(name, names);
}

/* The parser tells which property is unknown only in its translated message. So this looks for a
 * "name=" that one of our elements lacks, and that the message holds. */
static char *suggest_property(const char *text, const char *message)
{
    g_auto(GStrv) elements = g_strsplit(text, "!", -1);
    for (char **element = elements; *element; element++) {
        g_auto(GStrv) words = g_strsplit_set(g_strstrip(*element), " \t\r\n=", -1);
        const SpfOperation *operation = *words ? spf_operation_find(*words) : NULL;
        for (char **word = words + 1; operation && *word; word++) {
            g_autofree char *quoted = g_strconcat("\"", *word, "\"", NULL);
            const char *name = g_strdelimit(*word, "_", '-');
            if (strstr(message, quoted) && strstr(message, operation->options.name) &&
                !spf_option_find(&operation->options, name) && !g_str_equal(name, *words))
                return spf_option_suggest(&operation->options, name);
        }
    }
    return g_strdup("");
}

static void explain(GError *cause, const char *text, GstParseContext *context, GError **error)
{
    g_auto(GStrv) missing = gst_parse_context_get_missing_elements(context);
    g_autofree char *suggestion = NULL;
    if (cause->code == GST_PARSE_ERROR_NO_SUCH_PROPERTY)
        suggestion = suggest_property(text, cause->message);
    else if (missing && *missing)
        suggestion = suggest_element(*missing);
    g_set_error(error, cause->domain, cause->code, "%s%s", cause->message,
                suggestion ? suggestion : "");
}

gboolean spf_description_parse(SpfDescription *self, const char *text, GError **error)
{
    *self = (SpfDescription){.elements = g_ptr_array_new()};
    if (!text[strspn(text, " \t\r\n")])
        return TRUE;

    g_autoptr(GstParseContext) context = gst_parse_context_new();
    g_autoptr(GError) cause = NULL;
    GstElement *bin = gst_parse_bin_from_description_full(text, FALSE, context,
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
