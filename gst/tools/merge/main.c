/* speechfeat-merge makes the files of a single run from those of its shards, in one commit.
 * speechfeat-cluster calls it; job.h describes the work folder that they share. */
#include "gst/app/speechfeat.h"
#include "gst/formats/limits.h"
#include "gst/tools/merge/stats.h"
#include "gst/tools/merge/writers.h"

#include <locale.h>
#include <sys/resource.h>

static gboolean check(const SpfShardedJob *job, const SpfSurvey *survey, GError **error)
{
    for (guint i = 0; i < job->outputs->len; i++)
        if (spf_job_output(job, i)->writer && !spf_check_writer(job, i, error))
            return FALSE;
    if (!spf_survey_prepare(survey, job, error))
        return FALSE;
    for (guint i = 0; i < survey->notes->len; i++)
        g_printerr("%s\n", (char *)survey->notes->pdata[i]);
    for (guint i = 0; i < job->shards; i++) {
        const SpfShard *shard = survey->finished->pdata[i];
        const GArray *part = shard ? shard->part : survey->parts->pdata[i];
        g_print("%u %u %s\n", i + 1, part->len, shard || !part->len ? "finished" : "waiting");
    }
    return TRUE;
}

static gboolean stage_summary(const char *path, const GString *summary, SpfCommit *commit,
                              GError **error)
{
    SpfOutput *output = spf_output_open_name(path, error);
    if (!output)
        return FALSE;
    return spf_output_stage_bytes(output, summary->str, summary->len, SPF_ROLE_LIST, commit, error);
}

static gboolean merge(const SpfShardedJob *job, const SpfSurvey *survey, const char *merged,
                      GError **error)
{
    for (guint i = 0; i < job->shards; i++) {
        const GArray *part = survey->parts->pdata[i];
        if (part && part->len)
            return spf_throw(error, SPF_ERROR_FAILED, "shard %u is not finished", i + 1);
    }
    g_autoptr(SpfCommit) commit = spf_commit_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) summary = g_string_new(NULL);
    /* The writers come last, so that their manifests vouch for the statistics too. */
    for (guint i = 0; i < job->outputs->len; i++)
        if (!spf_job_output(job, i)->writer && !spf_merge_statistics(job, survey, i, commit, error))
            return FALSE;
    for (guint i = 0; i < job->outputs->len; i++) {
        if (!spf_job_output(job, i)->writer)
            continue;
        g_autofree char *counts = spf_merge_writer(job, survey, i, commit, warnings, error);
        if (!counts)
            return FALSE;
        if (!summary->len)
            g_string_printf(summary, "merged %u shards: %s\n", job->shards, counts);
    }
    if (!stage_summary(merged, summary, commit, error) || !spf_commit_run(commit, error))
        return FALSE;
    for (guint i = 0; i < warnings->len; i++)
        g_printerr("warning: %s\n", (char *)warnings->pdata[i]);
    g_print("%s", summary->str);
    return TRUE;
}

static gboolean run(SpfShardedJob *job, char **line, char **outputs, gboolean only_checks,
                    GError **error)
{
    /* A commit that broke off may have replaced some of the input's lists, so it comes first. */
    g_autofree char *merged = g_build_filename(job->work, "merged", NULL);
    g_autofree char *summary = NULL;
    if (!spf_commit_recover(merged, NULL, error))
        return FALSE;
    if (g_file_get_contents(merged, &summary, NULL, NULL)) {
        g_print("%s", only_checks ? "" : summary);
        return TRUE;
    }
    g_auto(SpfSurvey) survey = {0};
    if (!speechfeat_init(error) || !spf_job_open(job, line, outputs, error) ||
        !spf_survey_shards(&survey, job, error))
        return FALSE;
    return only_checks ? check(job, &survey, error) : merge(job, &survey, merged, error);
}

/* A commit holds a lock for the archive of each shard. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
    g_autofree char *work = NULL;
    g_auto(GStrv) outputs = NULL, line = NULL;
    gboolean only_checks = FALSE;
    int shards = 0;
    const GOptionEntry options[] = {
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &work, "The folder of the shards", "FOLDER"},
        {"shards", 0, 0, G_OPTION_ARG_INT, &shards, "Their number", "N"},
        {"output", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &outputs,
         "An element that writes, by its place in the shards' file names and by its name",
         "PLACE:NAME"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &only_checks,
         "Only check the line, and list each shard with its utterances and its state", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &line, NULL, "-- LINE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    setlocale(LC_CTYPE, "");
    g_option_context_set_summary(context, "Merges the shards that speechfeat-cluster has run.");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || !work || !outputs || !line ||
        shards < 1 || shards > SPF_MAX_SHARDS) {
        g_printerr("speechfeat-merge: %s\n",
                   error ? error->message
                         : "it needs --work, --shards from 1 to 1000000, --output and a line");
        return 2;
    }

    allow_many_files();
    g_auto(SpfShardedJob) job = {.work = work, .shards = (guint)shards};
    if (run(&job, line, outputs, only_checks, &error))
        return 0;
    g_printerr("speechfeat-merge: %s\n", error->message);
    return 1;
}
