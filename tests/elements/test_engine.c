/* What the engine offers to operations and back ends, tried without elements. */
#include "gst/engine/deferred.h"
#include "gst/engine/dispatcher.h"
#include "gst/engine/memory.h"
#include "gst/engine/pass.h"
#include "kernels/cmvn.h"
#include "kernels/context.h"
#include "tests/elements/common.h"

#define DIM 11
#define ROWS 300

/* A card that takes only the gain kernel, and runs it as "output = input + side input". */
static bool supports_gain(const SpfBackend *backend, const SpfPlan *plan)
{
    return plan->kernel == SPF_KERNEL_GAIN;
}

static bool add_side_input(SpfBackend *backend, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    for (SpfSpan *span = spans; span < spans + count; span++) {
        fail_unless(supports_gain(backend, span->plan));
        for (gint64 t = span->output_first; t < span->output_first + span->output_count; t++)
            for (int d = 0; d < DIM; d++)
                span->output[(t - span->output_first) * DIM + d] =
                    spf_span_row(span, t)[d] +
                    ((const float *)span->side)[t % span->side_count * DIM + d];
    }
    return true;
}

static SpfBackend card = {.name = "card", .run = add_side_input, .supports = supports_gain};

static SpfPass *begin_pass(const SpfBackends *backends)
{
    const SpfFormat format = spf_feature_format(DIM, 100, 1, NULL);
    SpfPass *pass = spf_pass_new(&format, -1, "u");
    spf_pass_begin_operation(pass, backends, 0);
    return pass;
}

static void add_plan(SpfPass *pass, SpfPlan *plan)
{
    fail_unless(plan && spf_pass_take(pass, plan, NULL, NULL));
}

/* Feeds rows in pieces of `step`, and returns all the output. `pieces` counts the output's. */
static GBytes *feed_all(SpfPass *pass, GBytes *input, gsize step, guint *pieces)
{
    GByteArray *all = g_byte_array_new();
    const gsize size = g_bytes_get_size(input);
    SpfFeed feed = {.pass = pass};
    *pieces = 0;
    for (gsize done = 0; !feed.ends;) {
        const gsize count = MIN(step * FEATURE_ROW, size - done);
        feed.buffer = count ? slice(input, done, count) : NULL;
        done += count;
        feed.ends = done == size;
        fail_unless(spf_pass_feed((SpfFeed *[]){&feed}, 1, 0, NULL));
        if (!feed.buffer)
            continue;
        const gsize held = all->len, more = gst_buffer_get_size(feed.buffer);
        g_byte_array_set_size(all, held + more);
        gst_buffer_extract(feed.buffer, 0, all->data + held, more);
        gst_buffer_unref(feed.buffer);
        ++*pieces;
    }
    return g_byte_array_free_to_bytes(all);
}

GST_START_TEST(a_side_input_reaches_every_span_and_the_cpu_runs_what_is_declined)
{
    SpfBackends backends;
    fail_unless(spf_backends_open_cpu(&backends, NULL));
    backends.all[0] = &card;
    backends.on_gpu = TRUE;
    g_autoptr(GBytes) input = speech_features(ROWS);
    g_autoptr(GBytes) side = speech_features(7);

    SpfKernelError error;
    const SpfPlan draft = {.geometry = &spf_pointwise,
                           .kernel = SPF_KERNEL_GAIN,
                           .input_dim = DIM,
                           .output_dim = DIM,
                           .side_unit_size = DIM * sizeof(float),
                           .size = sizeof(SpfPlan)};
    g_autoptr(SpfPass) pass = begin_pass(&backends);
    add_plan(pass, spf_plan_allocate(&draft, sizeof(draft), &error));
    spf_pass_set_side_input(pass, side);
    add_plan(pass, spf_stats_plan(DIM, SPF_STATS_SUMS, &error));

    guint pieces;
    g_autoptr(GBytes) output = feed_all(pass, input, __i__ ? 13 : ROWS, &pieces);
    fail_unless_equals_int(g_bytes_get_size(output), g_bytes_get_size(input));
    const float *x = g_bytes_get_data(input, NULL), *y = g_bytes_get_data(output, NULL);
    const float *added = g_bytes_get_data(side, NULL);
    double sum = 0;
    for (int i = 0; i < ROWS * DIM; i++) {
        fail_unless(y[i] == x[i] + added[i % (7 * DIM)]);
        sum += i % DIM ? 0 : y[i];
    }
    /* The statistics plan gives only state, so the rows have passed it unchanged. */
    fail_unless(fabs(spf_pass_stats(pass)[0] - sum) < 1e-3);
    fail_unless(spf_pass_stats(pass)[DIM] == ROWS);
}
GST_END_TEST;

static SpfPlan *derive_mean(SpfWholeInput *input, SpfKernelError *error)
{
    fail_unless(input->stats[DIM] == (double)input->rows);
    return spf_affine_plan(DIM, -INFINITY, (float)(-input->stats[0] / (double)input->rows), 1,
                           error);
}

static GBytes *subtract_mean(GBytes *input, gsize step, gint64 max_memory, guint *pieces)
{
    SpfBackends backends;
    SpfKernelError error;
    fail_unless(spf_backends_open_cpu(&backends, NULL));
    g_autoptr(SpfPass) pass = begin_pass(&backends);
    add_plan(pass, spf_stats_plan(DIM, SPF_STATS_SUMS, &error));
    spf_pass_add_derived(pass, derive_mean, NULL, max_memory);
    fail_unless(spf_pass_waits_for_end(pass));
    return feed_all(pass, input, step, pieces);
}

GST_START_TEST(rows_that_wait_in_a_file_give_the_same_bytes)
{
    g_autoptr(GBytes) some = speech_features(ROWS);
    GByteArray *many = g_byte_array_new();
    for (int i = 0; i < 1000; i++)
        g_byte_array_append(many, g_bytes_get_data(some, NULL), g_bytes_get_size(some));
    g_autoptr(GBytes) input = g_byte_array_free_to_bytes(many);

    guint pieces;
    g_autoptr(GBytes) whole = subtract_mean(input, G_MAXINT, 0, &pieces);
    fail_unless(pieces == 1 && !g_bytes_equal(whole, input));
    g_autoptr(GBytes) held = subtract_mean(input, 999, 1 << 30, &pieces);
    fail_unless(pieces == 1 && g_bytes_equal(held, whole));
    g_autoptr(GBytes) spilled = subtract_mean(input, 999, 100000, &pieces);
    fail_unless(pieces > 1 && g_bytes_equal(spilled, whole));
}
GST_END_TEST;

static GstBuffer *compute_word(gpointer calls, GError **error)
{
    if (++*(int *)calls == 1)
        return gst_buffer_new_memdup("word", 4);
    g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED, "no word");
    return NULL;
}

static void keep(gpointer calls)
{
}

GST_START_TEST(a_deferred_buffer_is_computed_once_by_whoever_needs_it)
{
    int calls = 0;
    gst_buffer_unref(spf_deferred_buffer_new(4, compute_word, &calls, keep));
    g_autoptr(GstBuffer) buffer = spf_deferred_buffer_new(4, compute_word, &calls, keep);
    fail_unless(gst_buffer_get_size(buffer) == 4 && calls == 0);

    g_autoptr(GstBuffer) part = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 1, 2);
    fail_unless(gst_buffer_memcmp(part, 0, "or", 2) == 0);
    g_autoptr(GstBuffer) changed = gst_buffer_copy(buffer);
    gst_buffer_fill(changed, 0, "c", 1);
    fail_unless(gst_buffer_memcmp(changed, 0, "cord", 4) == 0);
    fail_unless(spf_buffer_compute(&buffer, NULL) && !spf_buffer_is_deferred(buffer));
    fail_unless(gst_buffer_memcmp(buffer, 0, "word", 4) == 0 && calls == 1);

    g_autoptr(GError) error = NULL;
    g_autoptr(GstBuffer) failing = spf_deferred_buffer_new(4, compute_word, &calls, keep);
    fail_if(spf_buffer_compute(&failing, &error));
    fail_unless_equals_string(error->message, "no word");
}
GST_END_TEST;

static gboolean count_piece(gpointer count, SpfPiece *piece, GError **error)
{
    ++*(int *)count;
    return TRUE;
}

GST_START_TEST(a_cards_job_is_full_when_its_output_is)
{
    SpfBackend roomy = card;
    SpfBackends backends;
    int delivered = 0;
    fail_unless(spf_backends_open_cpu(&backends, NULL));
    roomy.batch_bytes = 10 * ROWS * FEATURE_ROW;
    backends.all[0] = &roomy;
    backends.on_gpu = TRUE;
    SpfDispatcher *dispatcher =
        spf_dispatcher_new(&backends, 1, (SpfOutlet){.deliver = count_piece, .owner = &delivered});
    g_autoptr(GBytes) input = speech_features(ROWS);
    const SpfFormat format = spf_feature_format(DIM, 100, 1, NULL);

    for (int i = 0; i < 2; i++) {
        SpfKernelError error;
        SpfPiece piece = {.feed = {.pass = spf_pass_new(&format, ROWS, "u"),
                                   .buffer = slice(input, 0, g_bytes_get_size(input)),
                                   .ends = TRUE},
                          .format = spf_feature_format(9 * DIM, 100, 1, NULL)};
        spf_pass_begin_operation(piece.feed.pass, &backends, 0);
        add_plan(piece.feed.pass, spf_splice_plan(DIM, 4, 4, 1, &error));
        fail_unless(spf_dispatcher_add(dispatcher, &piece, NULL));
        fail_unless_equals_int(delivered, 2 * i);
    }
    spf_dispatcher_free(dispatcher);
}
GST_END_TEST;

/* Together they are more than may lie idle, so pages are also given back. */
GST_START_TEST(buffers_of_any_sizes_never_share_recycled_pages)
{
    GstBuffer *slots[64] = {0};
    guint8 *data[64];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int turn = 0; turn < 2000; turn++) {
        const int i = g_rand_int_range(random, 0, G_N_ELEMENTS(slots));
        const gsize held = slots[i] ? gst_buffer_get_size(slots[i]) : 0;
        gsize intact = 0;
        while (intact < held && data[i][intact] == i)
            intact += 1000;
        fail_unless(intact >= held && (!held || data[i][held - 1] == i));
        gst_clear_buffer(&slots[i]);

        const gsize size = g_rand_int_range(random, 1, turn / 250 % 2 ? 100000 : 2000000);
        slots[i] = spf_buffer_new(size, (gpointer *)&data[i], NULL);
        memset(data[i], i, size);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(slots); i++)
        gst_clear_buffer(&slots[i]);
}
GST_END_TEST;

int main(void)
{
    TCase *tests = tcase_create("engine");
    tcase_add_loop_test(tests, a_side_input_reaches_every_span_and_the_cpu_runs_what_is_declined, 0,
                        2);
    tcase_add_test(tests, rows_that_wait_in_a_file_give_the_same_bytes);
    tcase_add_test(tests, a_deferred_buffer_is_computed_once_by_whoever_needs_it);
    tcase_add_test(tests, a_cards_job_is_full_when_its_output_is);
    tcase_add_test(tests, buffers_of_any_sizes_never_share_recycled_pages);
    return run_case(tests);
}
