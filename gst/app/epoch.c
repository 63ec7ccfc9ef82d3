#include "gst/app/epoch.h"

#include "gst/engine/reading.h"
#include "gst/engine/runner.h"
#include "gst/system/fork.h"

typedef struct Run Run;

/* Some steps that a runner does. The section after the last has no line, and hands over. */
typedef struct {
    Run *run;
    SpfLine *line;
    SpfRunner *runner;
    guint position; /* in the schedule, of the next utterance */
} Section;

struct Run {
    const SpfEpoch *epoch;
    SpfWarnings warnings;
    GError *error;
    SpfBridge *bridge;

    SpfLine *head; /* the steps that the reading workers do; may be NULL */
    Section *sections;
    guint section_count;
    guint position; /* in the schedule, if it only prepares */
};

/* Marks the utterance as skipped, or fails. */
static gboolean skip(const Run *run, SpfUtterance *utterance, GError *fault, GError **error)
{
    if (!spf_utterance_skip(utterance, run->epoch->corpus->settings->skip_faults, &fault)) {
        g_propagate_error(error, fault);
        return FALSE;
    }
    g_error_free(fault);
    return TRUE;
}

/* Takes a whole utterance, or a skipped one, into a section. */
static gboolean enter(gpointer data, SpfPiece *piece, GError **error)
{
    Section *section = data;
    const SpfEpoch *epoch = section->run->epoch;
    if (!section->line) {
        g_auto(SpfItem) item = {.utterance = spf_utterance_ref(piece->utterance),
                                .format = piece->format,
                                .buffer = g_steal_pointer(&piece->feed.buffer)};
        return epoch->take(epoch->owner, &item);
    }

    SpfLineInput input = {.utterance = piece->utterance, .format = &piece->format};
    if (epoch->variants)
        input.variant = epoch->variants[section->position++];
    if (!spf_runner_recall(section->runner, &input, error))
        return FALSE;
    g_auto(SpfPrepared) prepared;
    GError *fault = NULL;
    if (!spf_line_prepare(section->line, input, &prepared, &fault) &&
        !skip(section->run, prepared.utterance, fault, error))
        return FALSE;

    SpfPiece next = {.utterance = g_steal_pointer(&prepared.utterance), .format = prepared.format};
    const gboolean to_device =
        section[1].line ? spf_line_on_gpu(section[1].line) : epoch->to_device;
    if (!next.utterance->skipped)
        next.feed = (SpfFeed){.pass = g_steal_pointer(&prepared.pass),
                              .buffer = g_steal_pointer(&piece->feed.buffer),
                              .ends = TRUE,
                              .place = to_device ? SPF_OUTPUT_ON_DEVICE : SPF_OUTPUT_RECYCLED};
    return spf_runner_add(section->runner, &next, error);
}

static void run_head(gpointer data, SpfItem *item)
{
    const Run *run = data;
    GError *failure = NULL;
    if (!spf_items_run(&item, 1, run->head, SPF_OUTPUT_RECYCLED, run->epoch->cancel, &failure)) {
        g_clear_error(&item->error);
        item->error = failure;
    }
}

/* Noise is read here. A long utterance is left to the thread that takes it. */
static void prepare_early(gpointer data, SpfItem *item)
{
    const Run *run = data;
    if (!spf_item_is_unread(item))
        spf_item_prepare(item, run->epoch->line->steps, 0);
}

/* Even an utterance that is skipped has to be prepared, for the name of its variant. */
static gboolean hand_over_prepared(Run *run, SpfItem *item)
{
    const SpfEpoch *epoch = run->epoch;
    const guint variant = epoch->variants ? epoch->variants[run->position++] : 0;
    if (!item->pass)
        spf_item_prepare(item, epoch->line->steps, variant);
    if (item->error && !skip(run, item->utterance, g_steal_pointer(&item->error), &run->error))
        return FALSE;
    spf_warnings_tell(&run->warnings, item->warning);
    return epoch->take(epoch->owner, item);
}

static gboolean take_item(gpointer data, guint number, SpfItem *item)
{
    Run *run = data;
    spf_fork_yield();
    if (run->bridge)
        return spf_bridge_send(run->bridge, item, &run->error);

    if (item->saw_damage)
        spf_warnings_tell_damage(&run->warnings, item->utterance);
    spf_warnings_tell(&run->warnings, item->warning);
    if (!item->error)
        spf_item_read_all(item, &item->error);
    spf_item_tell_reading(item, &run->warnings);
    if (item->error && !skip(run, item->utterance, g_steal_pointer(&item->error), &run->error))
        return FALSE;
    if (run->epoch->only_prepares)
        return hand_over_prepared(run, item);

    g_auto(SpfPiece) piece = {.utterance = g_steal_pointer(&item->utterance),
                              .feed = {.buffer = g_steal_pointer(&item->buffer)},
                              .format = item->format};
    return enter(run->sections, &piece, &run->error);
}

static gboolean gathers(const SpfStep *step)
{
    return step->traits.gathering != SPF_GATHER_NOTHING;
}

/* A step that gathers is a section of its own, so that it sees what the same element would. One
 * that needs results begins a section. */
static gboolean cut_line(Run *run, GError **error)
{
    const SpfLine *line = run->epoch->line->steps;
    guint first = 0;
    while (!run->epoch->variants && first < line->count && !gathers(&line->steps[first]) &&
           !line->steps[first].backends.on_gpu)
        first++;
    run->head = first ? spf_line_slice(line, 0, first) : NULL;
    spf_info(SPF_LOG_APP, "the reading workers do %u of %u steps", first, line->count);

    run->sections = g_new0(Section, line->count + 1);
    for (guint end; first < line->count; first = end) {
        const guint limit = spf_line_find_needs_results(line, first + 1);
        end = first + 1;
        while (!gathers(&line->steps[first]) && end < limit && !gathers(&line->steps[end]))
            end++;
        Section *section = &run->sections[run->section_count++];
        section->run = run;
        section->line = spf_line_slice(line, first, end - first);
        section->runner =
            spf_runner_new(section->line, (SpfOutlet){.deliver = enter, .owner = section + 1},
                           &run->warnings, NULL);
        if (!spf_runner_begin_corpus(section->runner, FALSE, error))
            return FALSE;
    }
    run->sections[run->section_count].run = run;
    return TRUE;
}

static gboolean start(Run *run, GError **error)
{
    const SpfEpoch *epoch = run->epoch;
    if (epoch->only_prepares)
        return TRUE;
    if (!epoch->line->needs_pipeline)
        return cut_line(run, error);
    const SpfBridgeOptions options = {.take = epoch->take,
                                      .warn = epoch->warn,
                                      .owner = epoch->owner,
                                      .skip_faults = epoch->corpus->settings->skip_faults,
                                      .cancel = epoch->cancel};
    run->bridge = spf_bridge_new(epoch->line, &options, error);
    return run->bridge != NULL;
}

static gboolean finish(Run *run, GError **error)
{
    for (guint i = 0; i < run->section_count; i++)
        if (!spf_runner_finish(run->sections[i].runner, error))
            return FALSE;
    return !run->bridge || spf_bridge_finish(run->bridge, error);
}

static gboolean read_all(Run *run)
{
    const SpfEpoch *epoch = run->epoch;
    SpfReading reading = {.corpus = epoch->corpus,
                          .schedule = epoch->schedule,
                          .epoch = epoch->epoch,
                          .line = run->bridge ? NULL : epoch->line->steps,
                          .cancel = epoch->cancel,
                          .work = run->head ? run_head : NULL,
                          .take = take_item,
                          .data = run};
    if (epoch->only_prepares && !epoch->variants)
        reading.work = prepare_early;
    return spf_reading_run(&reading, NULL);
}

gboolean spf_epoch_run(const SpfEpoch *epoch, GError **error)
{
    Run run = {.epoch = epoch, .warnings = {.warn = epoch->warn, .owner = epoch->owner}};
    const gboolean ok = start(&run, &run.error) && read_all(&run) && finish(&run, &run.error);
    if (!ok)
        epoch->stop(epoch->owner);

    g_clear_pointer(&run.bridge, spf_bridge_free);
    for (guint i = 0; i < run.section_count; i++) {
        g_clear_pointer(&run.sections[i].runner, spf_runner_free);
        spf_line_unref(run.sections[i].line);
    }
    g_free(run.sections);
    g_clear_pointer(&run.head, spf_line_unref);
    if (run.error)
        g_propagate_error(error, run.error);
    return ok;
}
