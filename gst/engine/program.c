#include "gst/engine/program.h"

#include "gst/engine/memory.h"
#include "gst/system/pool.h"
#include "kernels/cuda/module.h"

/* Fewer bytes are copied faster than a worker wakes up. */
#define COPY_JOB_BYTES (1 << 20)

struct SpfCardProgram {
    SpfBackend *card;
    SpfProgram *program; /* NULL once it is done, which frees its pinned memory for the next */
    gsize workspace_size;
    gboolean is_enqueued;
    GPtrArray *names; /* of the members; NULL for those without one */
};

static const SpfProgramFunctions *functions(void)
{
    return &spf_cuda_module()->programs;
}

static gboolean fail(const SpfBackend *card, const SpfKernelError *cause, GError **error)
{
    return spf_throw(error, SPF_ERROR_FAILED, "%s: %s", card->name, cause->message);
}

void spf_program_member_clear(gpointer data)
{
    SpfProgramMember *member = data;
    g_clear_pointer(&member->pass, spf_pass_free);
    gst_clear_buffer(&member->input);
}

int spf_card_locate(SpfBackend *card, const void *memory)
{
    return functions()->locate(card, memory);
}

typedef struct {
    SpfJob job;
    const SpfProgramCopy *first, *end;
} CopyJob;

static void run_copies(SpfJob *job)
{
    const CopyJob *self = (const CopyJob *)job;
    for (const SpfProgramCopy *copy = self->first; copy < self->end; copy++)
        memcpy(copy->to, copy->from, copy->bytes);
}

static void copy_inputs(const SpfProgram *program, int threads)
{
    size_t count, job_count = 0;
    const SpfProgramCopy *copy = functions()->copies(program, &count);
    if (!count)
        return;
    g_autofree CopyJob *jobs = g_new(CopyJob, count);
    for (const SpfProgramCopy *end = copy + count; copy < end; job_count++) {
        jobs[job_count] = (CopyJob){.job = {.run = run_copies}, .first = copy};
        for (gsize bytes = 0; copy < end && bytes < COPY_JOB_BYTES; copy++)
            bytes += copy->bytes;
        jobs[job_count].end = copy;
    }
    SpfQueue *queue = spf_queue_new(job_count > 1 ? threads : 1, NULL);
    for (gsize i = 0; i < job_count; i++)
        spf_queue_push(queue, &jobs[i].job);
    while (!spf_queue_is_empty(queue))
        spf_queue_pop(queue, TRUE);
    spf_queue_free(queue);
}

static char *name_member(const char *name, gint64 index)
{
    return name ? g_strdup(name) : g_strdup_printf("item %" G_GINT64_FORMAT, index);
}

static gboolean check_size(const SpfProgramMember *member, gint64 index, gsize bytes,
                           GError **error)
{
    if (bytes <= SPF_PROGRAM_MAX_BYTES)
        return TRUE;
    g_autofree char *name = name_member(spf_pass_name(member->pass), index);
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "%s would take %" G_GSIZE_FORMAT " bytes on the card, but the limit is 2 GiB; "
                     "cut it into segments",
                     name, bytes);
}

/* Fills in all but the item's `steps`, which move as long as more are added. */
static gboolean describe_item(const SpfProgramMember *member, gint64 index, GArray *steps,
                              GstMapInfo *map, SpfProgramItem *item, GError **error)
{
    if (!member->pass)
        return TRUE;
    const guint first = steps->len;
    if (!spf_pass_list_steps(member->pass, steps, error) ||
        (member->input && !spf_buffer_map(member->input, map, GST_MAP_READ, error)))
        return FALSE;
    *item = (SpfProgramItem){.step_count = steps->len - first,
                             .input = map->data,
                             .input_bytes = map->size,
                             .input_on_device = member->on_card,
                             .checks_scale = member->on_card && spf_pass_takes_floats(member->pass),
                             .length = member->length,
                             .true_length = member->true_length};

    gsize largest = item->input_bytes;
    for (guint i = first; i < steps->len; i++) {
        const SpfSpan *span = &g_array_index(steps, SpfProgramStep, i).span;
        largest = MAX(largest, span->output_count * span->plan->output_dim * sizeof(float));
    }
    return check_size(member, index, largest, error);
}

/* A line that only plans has taken no card, so cuFFT may not have been checked on this one. */
static gboolean prepare_card(SpfBackend *card, const GArray *steps, GError **error)
{
    const SpfPlan *prepared = NULL;
    SpfKernelError cause;
    for (guint i = 0; i < steps->len; i++) {
        const SpfPlan *plan = g_array_index(steps, SpfProgramStep, i).span.plan;
        if (plan->kernel != SPF_KERNEL_SPECTRAL || plan == prepared)
            continue;
        if (!spf_cuda_prepare(card, plan, &cause))
            return spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
        prepared = plan;
    }
    return TRUE;
}

static SpfProgram *make_program(SpfBackend *card, const SpfProgramMember *members, GstMapInfo *maps,
                                SpfProgramSource source, GError **error)
{
    g_autofree SpfProgramItem *items = g_new0(SpfProgramItem, source.count);
    g_autoptr(GArray) steps =
        g_array_sized_new(FALSE, FALSE, sizeof(SpfProgramStep), (guint)source.count);
    for (gsize i = 0; i < source.count; i++)
        if (!describe_item(&members[i], (gint64)i, steps, &maps[i], &items[i], error))
            return NULL;
    for (gsize i = 0, first = 0; i < source.count; first += items[i++].step_count)
        items[i].steps = &g_array_index(steps, SpfProgramStep, first);
    if (!prepare_card(card, steps, error))
        return NULL;

    SpfKernelError cause;
    source.items = items;
    SpfProgram *program = functions()->make(card, &source, &cause);
    if (!program)
        fail(card, &cause, error);
    return program;
}

SpfCardProgram *spf_card_program_new(SpfBackend *card, const SpfProgramMember *members,
                                     const gint64 shape[3], float pad_value, int threads,
                                     GError **error)
{
    if (!spf_cuda_check_process(error))
        return NULL;
    const SpfProgramSource source = {
        .count = shape[0], .rows = shape[1], .dim = shape[2], .pad_value = pad_value};
    g_autofree GstMapInfo *maps = g_new0(GstMapInfo, source.count);
    SpfProgram *program = make_program(card, members, maps, source, error);
    if (program)
        copy_inputs(program, threads);
    for (gsize i = 0; i < source.count; i++)
        if (maps[i].memory)
            gst_buffer_unmap(members[i].input, &maps[i]);
    if (!program)
        return NULL;

    SpfCardProgram *self = g_new(SpfCardProgram, 1);
    *self = (SpfCardProgram){.card = card,
                             .program = program,
                             .workspace_size = functions()->workspace_size(program),
                             .names = g_ptr_array_new_full((guint)source.count, g_free)};
    for (gsize i = 0; i < source.count; i++)
        g_ptr_array_add(self->names,
                        members[i].pass ? g_strdup(spf_pass_name(members[i].pass)) : NULL);
    return self;
}

void spf_card_program_free(SpfCardProgram *self)
{
    /* In a forked child, the module's locks may be held for ever. */
    if (self->program && spf_cuda_check_process(NULL))
        functions()->free(self->program);
    g_ptr_array_unref(self->names);
    g_free(self);
}

gsize spf_card_program_workspace_size(const SpfCardProgram *self)
{
    return self->workspace_size;
}

gboolean spf_card_program_enqueue(SpfCardProgram *self, const SpfProgramTarget *target,
                                  GError **error)
{
    SpfKernelError cause;
    if (self->is_enqueued)
        return spf_throw(error, SPF_ERROR_SETTINGS, "a batch can be enqueued only once");
    if (!spf_cuda_check_process(error))
        return FALSE;
    if (!functions()->enqueue(self->program, target, &cause))
        return fail(self->card, &cause, error);
    self->is_enqueued = TRUE;
    return TRUE;
}

static void tell_findings(const SpfCardProgram *self, const SpfProgramFindings *findings,
                          SpfWarnings *warnings)
{
    if (findings->damaged >= 0) {
        g_autofree char *name =
            name_member(self->names->pdata[findings->damaged], findings->damaged);
        spf_warnings_tell_damage(warnings, &(SpfUtterance){.key = name});
    }
    if (findings->too_loud >= 0) {
        g_autofree char *name =
            name_member(self->names->pdata[findings->too_loud], findings->too_loud);
        spf_warnings_tell_scale(warnings, &(SpfUtterance){.key = name});
    }
    if (findings->constant_column >= 0) {
        g_autofree char *warning = g_strdup_printf(
            "column %d of an utterance is constant, so norm-vars leaves it unscaled",
            findings->constant_column);
        spf_warnings_tell(warnings, warning);
    }
}

gboolean spf_card_program_poll(SpfCardProgram *self, gboolean wait, SpfWarnings *warnings,
                               GError **error)
{
    if (!self->is_enqueued)
        return spf_throw(error, SPF_ERROR_SETTINGS, "the batch has not been enqueued");
    if (!self->program)
        return TRUE;
    if (!spf_cuda_check_process(error))
        return FALSE;

    bool done;
    SpfProgramFindings findings;
    SpfKernelError cause;
    if (!functions()->poll(self->program, wait, &done, &findings, &cause))
        return fail(self->card, &cause, error);
    if (!done)
        return FALSE;
    tell_findings(self, &findings, warnings);
    functions()->free(g_steal_pointer(&self->program));
    return TRUE;
}
