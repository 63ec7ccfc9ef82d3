#include "gst/engine/pass.h"

#include "gst/engine/backlog.h"
#include "gst/engine/joint.h"
#include "gst/engine/memory.h"
#include "kernels/gain.h"
#include "kernels/random.h"

/* The draw of an operation's seed that seeds its branch. No frame has this number. */
#define BRANCH_DRAW G_MAXINT64

/* A stage, with its place in the pass. */
typedef struct {
    SpfStage stage;
    guint operation; /* counts from the line's first */
    const SpfBackends *backends;
    gboolean is_constant; /* its plan was not made for this utterance */

    /* For one without a plan, where a branch leaves the pass or joins it again. */
    SpfPass *branch, *joined;

    /* For one that waits for the utterance's end, and has no plan or derives it then. */
    gboolean waits;
    SpfDeriveFunc derive;
    SpfConcludeFunc conclude;
    gconstpointer settings;
    const double *stats;
    gpointer data;
    GDestroyNotify free_data;
    int width;
    gint64 true_length;
    gint64 max_memory;
    SpfBacklog *backlog;
    gint64 replayed; /* bytes of the backlog */
} Slot;

struct SpfPass {
    char *name;
    gint64 input_length;
    gboolean takes_floats;
    Slot *slots;
    guint count, capacity;
    gboolean on_gpu; /* any stage may be */

    /* What the next stage to be added will get. */
    SpfFormat format; /* its rate is not kept up */
    gint64 length, true_length;
    guint operation;
    const SpfBackends *backends;
    guint64 seed;
    const double *stats;
    const char *why_empty;

    guint next;     /* the stage that the buffer being fed goes to */
    guint first;    /* where the next feed begins: 0, until a backlog is being emptied */
    SpfJoint joint; /* of a branch */
    gboolean saw_damage;
    char *warning;
};

SpfPass *spf_pass_new(const SpfFormat *input, gint64 length, const char *name)
{
    SpfPass *self = g_new(SpfPass, 1);
    *self = (SpfPass){.name = g_strdup(name),
                      .input_length = length,
                      .takes_floats = !input->dim && input->pcm.format == SPF_F32,
                      .format = *input,
                      .length = length,
                      .true_length = -1};
    return self;
}

void spf_pass_free(SpfPass *self)
{
    for (guint i = 0; i < self->count; i++) {
        spf_stage_clear(&self->slots[i].stage);
        g_clear_pointer(&self->slots[i].backlog, spf_backlog_free);
        g_clear_pointer(&self->slots[i].branch, spf_pass_free);
        if (self->slots[i].free_data)
            self->slots[i].free_data(self->slots[i].data);
    }
    spf_joint_clear(&self->joint);
    g_free(self->slots);
    g_free(self->name);
    g_free(self->warning);
    g_free(self);
}

void spf_pass_begin_operation(SpfPass *self, const SpfBackends *backends, guint64 seed)
{
    self->operation++;
    self->backends = backends;
    self->seed = seed;
    self->stats = NULL;
    self->on_gpu |= backends->on_gpu;
}

void spf_pass_set_channel(SpfPass *self, int channel)
{
    self->format.pcm.channel = channel;
}

static Slot *add_slot(SpfPass *self)
{
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 2;
        self->slots = g_renew(Slot, self->slots, self->capacity);
    }
    Slot *slot = &self->slots[self->count++];
    *slot = (Slot){.stage = {.pcm = self->format.pcm,
                             .history.unit_size = spf_format_unit_size(&self->format),
                             .seed = self->seed,
                             .end = SPF_OPEN_ENDED},
                   .operation = self->operation,
                   .backends = self->backends};
    return slot;
}

void spf_pass_add(SpfPass *self, SpfSharedPlan *shared)
{
    const SpfPlan *plan = spf_plan_of(shared);
    Slot *slot = add_slot(self);
    SpfStage *stage = &slot->stage;
    slot->is_constant = TRUE;
    stage->plan = g_bytes_ref(shared);
    stage->state = g_malloc0(plan->state_size);
    stage->in_place = plan->kernel == SPF_KERNEL_AFFINE;
    if (plan->kernel == SPF_KERNEL_SLIDING && !self->backends->on_gpu)
        stage->history.window = plan->delay - plan->geometry->needs(plan, 0);
    if (self->length >= 0)
        self->length = plan->geometry->length(plan, self->length);
    if (self->true_length >= 0)
        self->true_length = plan->geometry->length(plan, self->true_length);

    switch (plan->output_kind) {
    case SPF_OUTPUT_AUDIO:
        self->format = spf_audio_format(SPF_F32, plan->output_dim, 0);
        break;
    case SPF_OUTPUT_FEATURES:
        self->format.dim = plan->output_dim;
        break;
    case SPF_OUTPUT_STATE:
        self->stats = stage->state;
        break;
    }
}

gboolean spf_pass_take(SpfPass *self, SpfPlan *plan, const SpfKernelError *cause, GError **error)
{
    g_autoptr(SpfSharedPlan) shared = spf_plan_share(plan, cause, error);
    if (!shared)
        return FALSE;
    spf_pass_add(self, shared);
    self->slots[self->count - 1].is_constant = FALSE;
    return TRUE;
}

gboolean spf_pass_add_floats(SpfPass *self, GError **error)
{
    SpfKernelError cause;
    if (self->format.dim || self->format.pcm.format == SPF_F32)
        return TRUE;
    return spf_pass_take(self, spf_gain_plan(1, self->format.pcm.channels, &cause), &cause, error);
}

void spf_pass_set_true_length(SpfPass *self, gint64 length)
{
    self->true_length = length;
}

void spf_pass_leave_out_padding(SpfPass *self)
{
    if (self->true_length >= 0)
        self->slots[self->count - 1].stage.end = self->true_length;
}

void spf_pass_set_side_input(SpfPass *self, GBytes *side)
{
    self->slots[self->count - 1].stage.side = g_bytes_ref(side);
}

void spf_pass_add_derived(SpfPass *self, SpfDeriveFunc derive, gconstpointer settings,
                          gint64 max_memory)
{
    Slot *slot = add_slot(self);
    slot->waits = TRUE;
    slot->derive = derive;
    slot->settings = settings;
    slot->stats = self->stats;
    slot->width = spf_format_width(&self->format);
    slot->true_length = self->true_length;
    slot->max_memory = max_memory;
    if (spf_format_media(&self->format) == SPF_AUDIO)
        self->format = spf_audio_format(SPF_F32, slot->width, 0);
}

void spf_pass_set_derive_data(SpfPass *self, gpointer data, GDestroyNotify free_data)
{
    self->slots[self->count - 1].data = data;
    self->slots[self->count - 1].free_data = free_data;
}

void spf_pass_set_conclusion(SpfPass *self, SpfConcludeFunc conclude)
{
    self->slots[self->count - 1].conclude = conclude;
}

void spf_pass_forget_length(SpfPass *self, const char *why_empty)
{
    self->length = -1;
    self->why_empty = why_empty;
}

SpfPass *spf_pass_branch(SpfPass *self)
{
    SpfPass *branch = add_slot(self)->branch = spf_pass_new(&self->format, self->length, NULL);
    spf_pass_begin_operation(branch, self->backends, spf_random_mix(self->seed, BRANCH_DRAW));
    return branch;
}

void spf_pass_join(SpfPass *self, SpfPass *branch, gint64 tolerance)
{
    /* A backlog can wait in a file, which the joint's rows cannot. */
    if (spf_pass_waits_for_end(branch))
        spf_pass_add_derived(self, NULL, NULL, SPF_DEFAULT_BACKLOG_BYTES);
    add_slot(self)->joined = branch;
    branch->joint.tolerance = tolerance;
    branch->joint.left.row_size = spf_format_unit_size(&self->format);
    branch->joint.right.row_size = spf_format_unit_size(&branch->format);
    self->format.dim += branch->format.dim;
    self->length = MIN(self->length, branch->length);
    if (self->length >= 0)
        self->true_length = MIN(self->true_length, self->length);
}

void spf_pass_warn(SpfPass *self, char *warning)
{
    if (self->warning)
        g_free(warning);
    else
        self->warning = warning;
}

gboolean spf_pass_declines(const SpfPass *self, SpfSharedPlan *plan)
{
    const SpfBackends *backends = self->backends;
    return backends->on_gpu &&
           spf_backends_pick(backends, spf_plan_of(plan), NULL, 0) == backends->cpu;
}

gint64 spf_pass_length(const SpfPass *self)
{
    return self->length;
}

gint64 spf_pass_true_length(const SpfPass *self)
{
    return self->true_length;
}

static gboolean waits_for_end(const Slot *slot)
{
    return slot->waits ||
           (slot->stage.plan && spf_plan_of(slot->stage.plan)->delay == SPF_OPEN_ENDED);
}

gboolean spf_pass_waits_for_end(const SpfPass *self)
{
    for (guint i = 0; i < self->count; i++)
        if (waits_for_end(&self->slots[i]))
            return TRUE;
    return FALSE;
}

gint64 spf_pass_delay(const SpfPass *self)
{
    const gint64 many = 1 << 30;
    double delay = 0, branch_delay = 0, inputs_per_unit = 1;
    for (guint i = 0; i < self->count && !waits_for_end(&self->slots[i]); i++) {
        const Slot *slot = &self->slots[i];
        if (slot->branch)
            branch_delay = delay + inputs_per_unit * (double)spf_pass_delay(slot->branch);
        if (slot->joined)
            delay = MAX(delay, branch_delay);
        if (!slot->stage.plan)
            continue;
        const SpfPlan *plan = spf_plan_of(slot->stage.plan);
        delay += inputs_per_unit * (double)plan->delay;
        inputs_per_unit *= (double)many / (double)plan->geometry->length(plan, many);
    }
    return llround(delay);
}

guint spf_pass_count_plain_stages(const SpfPass *self)
{
    for (guint i = 0; i < self->count; i++) {
        const Slot *slot = &self->slots[i];
        if (!slot->stage.plan || slot->waits ||
            spf_plan_of(slot->stage.plan)->output_kind == SPF_OUTPUT_STATE)
            return 0;
    }
    return self->on_gpu ? 0 : self->count;
}

SpfStage *spf_pass_stage(SpfPass *self, guint index)
{
    return &self->slots[index].stage;
}

SpfBackend *spf_pass_cpu(const SpfPass *self)
{
    return self->backends->cpu;
}

const char *spf_pass_name(const SpfPass *self)
{
    return self->name;
}

gboolean spf_pass_takes_floats(const SpfPass *self)
{
    return self->takes_floats;
}

const double *spf_pass_stats(const SpfPass *self)
{
    return self->stats;
}

gboolean spf_pass_saw_damage(const SpfPass *self)
{
    return self->saw_damage;
}

const char *spf_pass_warning(const SpfPass *self)
{
    return self->warning;
}

const char *spf_pass_why_empty(const SpfPass *self)
{
    return self->why_empty;
}

static gboolean derive_plan(SpfPass *self, Slot *slot, gint64 bytes, SpfDerivation *later,
                            GError **error)
{
    if (!slot->derive)
        return TRUE;
    const gint64 rows = bytes / (gint64)slot->stage.history.unit_size;
    SpfWholeInput input = {.settings = slot->settings,
                           .name = self->name,
                           .stats = slot->stats,
                           .data = slot->data,
                           .dim = slot->width,
                           .rows = rows,
                           .true_rows = slot->true_length < 0 ? rows : MIN(slot->true_length, rows),
                           .seed = slot->stage.seed,
                           .later = later};
    SpfKernelError cause;
    slot->stage.plan = spf_plan_share(slot->derive(&input, &cause), &cause, error);
    spf_pass_warn(self, input.warning);
    if (!slot->stage.plan)
        return FALSE;
    const SpfPlan *plan = spf_plan_of(slot->stage.plan);
    slot->stage.state = g_malloc0(plan->state_size);
    slot->stage.in_place = plan->geometry == &spf_pointwise;
    return TRUE;
}

gboolean spf_pass_list_steps(SpfPass *self, GArray *steps, GError **error)
{
    gint64 length = self->input_length;
    for (Slot *slot = self->slots; slot < self->slots + self->count; slot++) {
        SpfProgramStep step = {.operation = slot->operation};
        const gint64 bytes = length * (gint64)slot->stage.history.unit_size;
        if (slot->waits && length == 0)
            continue;
        if (slot->waits && !derive_plan(self, slot, bytes, &step.derivation, error))
            return FALSE;
        g_assert(slot->stage.plan);
        step.is_constant = slot->is_constant;
        length = spf_stage_take_whole(&slot->stage, length, &step.span);
        g_array_append_val(steps, step);
    }
    return TRUE;
}

/* Holds the feed's buffer back until the end, then derives the plan and hands the rows out again.
 */
static gboolean wait_for_end(SpfFeed *feed, Slot *slot, GError **error)
{
    SpfPass *self = feed->pass;
    if (feed->buffer && feed->ends && !slot->backlog)
        return derive_plan(self, slot, (gint64)gst_buffer_get_size(feed->buffer), NULL, error);

    if (feed->buffer) {
        g_autoptr(GstBuffer) buffer = g_steal_pointer(&feed->buffer);
        if (!slot->backlog)
            slot->backlog = spf_backlog_new(slot->max_memory);
        if (!spf_backlog_add(slot->backlog, buffer, error))
            return FALSE;
    }
    if (!feed->ends || !slot->backlog)
        return TRUE;
    if (!slot->stage.plan && !derive_plan(self, slot, spf_backlog_size(slot->backlog), NULL, error))
        return FALSE;
    feed->buffer = spf_backlog_read_piece(slot->backlog, &slot->replayed,
                                          slot->stage.history.unit_size, error);
    feed->ends = slot->replayed == spf_backlog_size(slot->backlog);
    if (feed->ends)
        g_clear_pointer(&slot->backlog, spf_backlog_free);
    self->first = self->next;
    return feed->buffer != NULL;
}

static gboolean feed_branch(const SpfFeed *feed, SpfPass *branch, GError **error)
{
    SpfFeed copy = {.pass = branch,
                    .buffer = feed->buffer ? gst_buffer_ref(feed->buffer) : NULL,
                    .ends = feed->ends};
    if (spf_pass_feed_one(&copy, error))
        return spf_joint_add(&branch->joint.right, copy.buffer, error);
    gst_clear_buffer(&copy.buffer);
    return FALSE;
}

static gboolean join_branch(SpfFeed *feed, SpfPass *branch, GError **error)
{
    SpfJoint *joint = &branch->joint;
    if (!spf_joint_add(&joint->left, g_steal_pointer(&feed->buffer), error) ||
        !spf_joint_take(joint, feed->place == SPF_OUTPUT_KEPT, &feed->buffer, error))
        return FALSE;
    if (feed->ends && spf_joint_waiting(joint) > joint->tolerance)
        spf_pass_warn(feed->pass,
                      g_strdup_printf("the features and the pitch differ by %" G_GINT64_FORMAT
                                      " frames, which were cut; give pitch-config the same framing",
                                      spf_joint_waiting(joint)));
    return TRUE;
}

/* Takes a feed to the first stage from `index` on that has work for it, or to the end. */
static gboolean advance(SpfFeed *feed, guint index, GError **error)
{
    SpfPass *self = feed->pass;
    for (self->next = index; self->next < self->count; self->next++) {
        Slot *slot = &self->slots[self->next];
        if (slot->waits && !wait_for_end(feed, slot, error))
            return FALSE;
        if (slot->branch && !feed_branch(feed, slot->branch, error))
            return FALSE;
        if (slot->joined && !join_branch(feed, slot->joined, error))
            return FALSE;
        if (slot->stage.plan && (feed->buffer || feed->ends))
            break;
    }
    return TRUE;
}

static Slot *next_slot(const SpfFeed *feed)
{
    SpfPass *pass = feed->pass;
    return pass->next < pass->count ? &pass->slots[pass->next] : NULL;
}

static SpfBackend *backend_for(const SpfFeed *feed, guint turn)
{
    const Slot *slot = next_slot(feed);
    const SpfBackend *home =
        feed->buffer && slot->backends->on_gpu ? spf_buffer_device(feed->buffer, NULL) : NULL;
    return spf_backends_pick(slot->backends, spf_plan_of(slot->stage.plan), home, turn);
}

/* Passes differ by stages that only some utterances need. Serving the one that is furthest behind
 * first lets it catch up, so that they share the next run. NULL if all are through. */
static const SpfFeed *furthest_behind(SpfFeed *const *feeds, guint count)
{
    const SpfFeed *last = NULL;
    for (guint i = 0; i < count; i++) {
        const SpfFeed *feed = feeds[i];
        if (!next_slot(feed))
            continue;
        if (!last || next_slot(feed)->operation < next_slot(last)->operation ||
            (next_slot(feed)->operation == next_slot(last)->operation &&
             feed->pass->count - feed->pass->next > last->pass->count - last->pass->next))
            last = feed;
    }
    return last;
}

typedef struct {
    SpfFeed *feed;
    SpfStageRun run;
    const SpfSpan *span; /* NULL if there is nothing to compute */
} Member;

static Member make_member(SpfFeed *feed, SpfBackend *backend)
{
    const gboolean last = feed->pass->next + 1 == feed->pass->count;
    return (Member){.feed = feed,
                    .run = {.stage = &next_slot(feed)->stage,
                            .backend = backend,
                            .input = g_steal_pointer(&feed->buffer),
                            .ends = feed->ends,
                            .to_device = !last || feed->place == SPF_OUTPUT_ON_DEVICE,
                            .kept = last && feed->place == SPF_OUTPUT_KEPT}};
}

/* Runs the next stage of the leader, and of every feed whose next stage has the same kernel and
 * back end. `members` and `spans` are room for `count` each. */
static gboolean run_together(SpfFeed *const *feeds, guint count, const SpfFeed *leader, guint turn,
                             Member *members, SpfSpan *spans, GError **error)
{
    const SpfKernel kernel = spf_plan_of(next_slot(leader)->stage.plan)->kernel;
    SpfBackend *backend = backend_for(leader, turn);
    guint member_count = 0, span_count = 0;
    gboolean ok = TRUE;

    for (guint i = 0; ok && i < count; i++) {
        const Slot *slot = next_slot(feeds[i]);
        if (feeds[i] != leader && (!slot || spf_plan_of(slot->stage.plan)->kernel != kernel ||
                                   backend_for(feeds[i], turn) != backend))
            continue;
        Member *member = &members[member_count++];
        *member = make_member(feeds[i], backend);
        ok = spf_stage_begin(&member->run, &spans[span_count], error);
        if (ok && spans[span_count].output_count > 0)
            member->span = &spans[span_count++];
    }

    SpfKernelError cause;
    if (ok && span_count && !backend->run(backend, spans, span_count, &cause))
        ok = spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);

    for (guint i = 0; i < member_count; i++) {
        SpfFeed *feed = members[i].feed;
        feed->buffer = spf_stage_end(&members[i].run);
        if (members[i].span && members[i].span->saw_non_finite)
            feed->pass->saw_damage = TRUE;
        const Slot *slot = next_slot(feed);
        if (ok && feed->ends && slot->conclude)
            slot->conclude(slot->data, slot->stage.state,
                           spf_plan_of(slot->stage.plan)->state_size);
        if (ok)
            ok = advance(feed, feed->pass->next + 1, error);
    }
    return ok;
}

static gboolean feed_together(SpfFeed *const *feeds, guint count, guint turn, Member *members,
                              SpfSpan *spans, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (!advance(feeds[i], feeds[i]->pass->first, error))
            return FALSE;
    for (const SpfFeed *leader; (leader = furthest_behind(feeds, count));)
        if (!run_together(feeds, count, leader, turn, members, spans, error))
            return FALSE;
    return TRUE;
}

gboolean spf_pass_feed(SpfFeed *const *feeds, guint count, guint turn, GError **error)
{
    if (count > 0 && feeds[0]->pass->on_gpu) {
        if (!spf_cuda_check_process(error))
            return FALSE;
        g_autofree Member *members = g_new(Member, count);
        g_autofree SpfSpan *spans = g_new(SpfSpan, count);
        return feed_together(feeds, count, turn, members, spans, error);
    }
    for (guint i = 0; i < count; i++) {
        Member member;
        SpfSpan span;
        if (!feed_together(&feeds[i], 1, turn, &member, &span, error))
            return FALSE;
    }
    return TRUE;
}

gboolean spf_pass_feed_one(SpfFeed *feed, GError **error)
{
    return spf_pass_feed(&feed, 1, 0, error);
}
