#include "gst/base/queries.h"

#include "gst/base/foreign.h"

#define COLUMNS "speechfeat/columns"
#define LINE "speechfeat/line"
#define READS "speechfeat/reads"
#define RESUMED_BACKEND "speechfeat/resumed-backend"
#define UPSTREAM "speechfeat/upstream"
#define WORKERS "speechfeat/workers"
#define RESUME "speechfeat/resume"

/* The answer lives outside the query, so that it can be given on a query that is not writable. */
static GstQuery *make_query(const char *name, gconstpointer answer)
{
    return gst_query_new_custom(GST_QUERY_CUSTOM,
                                gst_structure_new(name, "answer", G_TYPE_POINTER, answer, NULL));
}

static void ask(GstPad *pad, const char *name, gpointer answer)
{
    g_autoptr(GstQuery) query = make_query(name, answer);
    gst_pad_peer_query(pad, query);
}

static gpointer answer_of(GstQuery *query, const char *name)
{
    const GstStructure *fields =
        GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM ? gst_query_get_structure(query) : NULL;
    gpointer answer = NULL;
    if (fields && gst_structure_has_name(fields, name))
        gst_structure_get(fields, "answer", G_TYPE_POINTER, &answer, NULL);
    return answer;
}

void spf_forward_upstream_query(GstPad *sink_pad, SpfUpstream *upstream)
{
    ask(sink_pad, UPSTREAM, upstream);
    if (upstream->with_foreign)
        spf_foreign_record(sink_pad, upstream->provenance);
}

void spf_query_upstream(GstPad *sink_pad, gboolean with_foreign, SpfUpstream *upstream)
{
    *upstream = (SpfUpstream){.provenance = spf_provenance_new(), .with_foreign = with_foreign};
    spf_forward_upstream_query(sink_pad, upstream);
}

void spf_upstream_clear(SpfUpstream *upstream)
{
    g_array_unref(upstream->provenance);
}

SpfUpstream *spf_parse_upstream_query(GstQuery *query)
{
    return answer_of(query, UPSTREAM);
}

void spf_query_columns(GstPad *sink_pad, SpfColumns *columns)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(sink_pad);
    SpfFormat format = {0};
    if (caps)
        spf_format_from_structure(&format, gst_caps_get_structure(caps, 0));
    if (format.dim)
        ask(sink_pad, COLUMNS, columns);
    spf_columns_expect(columns, format.dim);
}

SpfColumns *spf_parse_columns_query(GstQuery *query)
{
    return answer_of(query, COLUMNS);
}

gboolean spf_query_reads(GstElement *element, const char *path)
{
    g_autoptr(GstQuery) query = make_query(READS, path);
    return GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE) &&
           gst_element_query(element, query);
}

const char *spf_parse_reads_query(GstQuery *query)
{
    return answer_of(query, READS);
}

typedef struct {
    const char *prefix; /* of its line in the journal */
    guint ordinal;
    const char *backend;
} ResumedBackend;

const char *spf_query_resumed_backend(GstPad *source_pad, const char *element, guint ordinal)
{
    g_autofree char *prefix = g_strconcat(element, ".backend=", NULL);
    ResumedBackend answer = {.prefix = prefix, .ordinal = ordinal};
    ask(source_pad, RESUMED_BACKEND, &answer);
    return answer.backend;
}

gboolean spf_answer_resumed_backend(GstQuery *query, GStrv settings)
{
    ResumedBackend *answer = settings ? answer_of(query, RESUMED_BACKEND) : NULL;
    for (guint seen = 0; answer && *settings; settings++)
        if (g_str_has_prefix(*settings, answer->prefix) && seen++ == answer->ordinal) {
            answer->backend = g_intern_string(*settings + strlen(answer->prefix));
            return TRUE;
        }
    return FALSE;
}

gint64 spf_query_resume(GstPad *source_pad)
{
    gint64 position = G_MAXINT64;
    ask(source_pad, RESUME, &position);
    return position == G_MAXINT64 ? 0 : position;
}

gboolean spf_is_resume_query(GstQuery *query)
{
    return answer_of(query, RESUME) != NULL;
}

void spf_offer_resume(GstQuery *query, gint64 position)
{
    gint64 *least = answer_of(query, RESUME);
    *least = MIN(*least, position);
}

int spf_query_workers(GstPad *source_pad)
{
    SpfWorkersQuery query = {.asker = source_pad};
    ask(source_pad, WORKERS, &query);
    return query.threads;
}

SpfWorkersQuery *spf_parse_workers_query(GstQuery *query)
{
    return answer_of(query, WORKERS);
}

SpfLine *spf_query_line(GstPad *source_pad)
{
    SpfLineQuery query = {.asker = source_pad};
    ask(source_pad, LINE, &query);
    return query.line;
}

SpfLineQuery *spf_parse_line_query(GstQuery *query)
{
    return answer_of(query, LINE);
}
