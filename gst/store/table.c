#include "gst/store/table.h"

gboolean spf_table_open(SpfTable *self, const char *location, SpfPatience patience, GError **error)
{
    if (!spf_target_parse(&self->target, location, error))
        return FALSE;
    self->output = spf_output_open(self->target.path, patience, error);
    if (!self->output || !self->target.scp)
        return self->output != NULL;
    self->scp = spf_output_open(self->target.scp, patience, error);
    return self->scp != NULL;
}

void spf_table_clear(SpfTable *self)
{
    if (self->output)
        spf_output_close(g_steal_pointer(&self->output), FALSE);
    if (self->scp)
        spf_output_close(g_steal_pointer(&self->scp), FALSE);
    spf_target_clear(&self->target);
}

gboolean spf_table_begin(SpfTable *self, GError **error)
{
    return spf_output_truncate(self->output, 0, error) &&
           (!self->scp || spf_output_truncate(self->scp, 0, error));
}

gboolean spf_table_add_key(SpfTable *self, const char *key, GError **error)
{
    if (!spf_output_printf(self->output, error, "%s ", key))
        return FALSE;
    return !self->scp || spf_output_printf(self->scp, error, "%s %s:%" G_GINT64_FORMAT "\n", key,
                                           self->target.path, self->output->size);
}

gboolean spf_table_stage(SpfTable *self, SpfOutputRole role, SpfCommit *commit, GError **error)
{
    return spf_output_stage(g_steal_pointer(&self->output), role, commit, error) &&
           (!self->scp ||
            spf_output_stage(g_steal_pointer(&self->scp), SPF_ROLE_LIST, commit, error));
}

gboolean spf_table_check_empty(const SpfTable *self, SpfEmptiness emptiness, GError **error)
{
    if (emptiness.is_allowed)
        return TRUE;
    if (emptiness.first_skipped)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "every utterance was skipped, so '%s' was not written; the first is %s",
                         self->target.path, emptiness.first_skipped);
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "no features arrived, or every utterance was skipped, so '%s' was not written",
                     self->target.path);
}
