#include "gst/base/queries.h"

#define UPSTREAM "speechfeat/upstream"
#define WORKERS "speechfeat/workers"
#define RESUME "speechfeat/resume"

/* The answer lives outside the query, so that it can be given on a query that is not writable. */
static void ask(GstPad *pad, const char *name, gpointer answer)
{
    g_autoptr(GstQuery) query = gst_query_new_custom(
        GST_QUERY_CUSTOM, gst_structure_new(name, "answer", G_TYPE_POINTER, answer, NULL));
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

void spf_query_upstream(GstPad *sink_pad, SpfUpstream *upstream)
{
    *upstream = (SpfUpstream){.provenance = spf_provenance_new()};
    ask(sink_pad, UPSTREAM, upstream);
}

void spf_upstream_clear(SpfUpstream *upstream)
{
    g_array_unref(upstream->provenance);
}

SpfUpstream *spf_parse_upstream_query(GstQuery *query)
{
    return answer_of(query, UPSTREAM);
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
