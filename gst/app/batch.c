#include "gst/app/batch.h"

#include "gst/app/call.h"
#include "gst/app/padding.h"
#include "gst/engine/memory.h"

static void free_member(gpointer buffer)
{
    if (buffer)
        gst_buffer_unref(buffer);
}

SpeechfeatBatch *spf_batch_new(void)
{
    SpeechfeatBatch *self = g_new(SpeechfeatBatch, 1);
    *self = (SpeechfeatBatch){.device = -1,
                              .lengths = g_array_new(FALSE, FALSE, sizeof(gint64)),
                              .true_lengths = g_array_new(FALSE, FALSE, sizeof(gint64)),
                              .skipped = g_ptr_array_new_with_free_func(g_free),
                              .members = g_ptr_array_new_with_free_func(free_member)};
    return self;
}

SpeechfeatBatch *spf_batch_new_planned(void)
{
    SpeechfeatBatch *self = spf_batch_new();
    self->planned = g_array_new(FALSE, FALSE, sizeof(SpfProgramMember));
    g_array_set_clear_func(self->planned, spf_program_member_clear);
    return self;
}

static void add_row(SpeechfeatBatch *self, SpfItem *item)
{
    if (!self->planned) {
        g_ptr_array_add(self->members, g_steal_pointer(&item->buffer));
        return;
    }
    const SpfProgramMember member = {.pass = g_steal_pointer(&item->pass),
                                     .input = g_steal_pointer(&item->buffer),
                                     .on_card = item->on_card};
    g_array_append_val(self->planned, member);
}

static gboolean check_format(const SpeechfeatBatch *self, const SpfItem *item, GError **error)
{
    const SpfFormat *format = &item->format;
    const gboolean other_width = spf_format_width(format) != self->shape[2];
    if (!other_width && (format->dim || format->rate_n == self->format.rate_n))
        return TRUE;

    g_autofree char *name = item->utterance->key
                                ? g_strconcat("utterance ", item->utterance->key, NULL)
                                : g_strdup_printf("item %u", self->lengths->len - 1);
    if (other_width)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s has %d %s, but those before it have %d", name,
                         spf_format_width(format), format->dim ? "columns" : "channels",
                         (int)self->shape[2]);
    return spf_throw(error, SPF_ERROR_FORMAT, "%s has %d Hz, but those before it have %d", name,
                     format->rate_n, self->format.rate_n);
}

gboolean spf_batch_add(SpeechfeatBatch *self, SpfItem *item, gboolean gets_row, GError **error)
{
    const gint64 length = item->utterance->skipped ? 0 : item->utterance->length;
    const gint64 unpadded = spf_true_length(item->utterance);
    const gint64 true_length = unpadded < 0 ? length : MIN(unpadded, length);
    g_array_append_val(self->lengths, length);
    g_array_append_val(self->true_lengths, true_length);
    g_ptr_array_add(self->skipped, g_strdup(item->utterance->skipped));
    if (!gets_row)
        return TRUE;

    /* An utterance without data has a say only until one with data comes. */
    if (self->shape[1] == 0) {
        self->format = item->format;
        self->shape[2] = spf_format_width(&item->format);
    }
    if (length > 0 && !check_format(self, item, error))
        return FALSE;
    add_row(self, item);
    self->shape[0]++;
    self->shape[1] = MAX(self->shape[1], length);
    return TRUE;
}

guint spf_batch_longest(const SpeechfeatBatch *self)
{
    const gint64 *lengths = (const gint64 *)self->lengths->data;
    guint longest = 0;
    for (guint i = 1; i < self->lengths->len; i++)
        if (lengths[i] > lengths[longest])
            longest = i;
    return longest;
}

void spf_batch_cut(SpeechfeatBatch *self, guint index, gint64 length)
{
    gint64 *true_length = &g_array_index(self->true_lengths, gint64, index);
    *true_length = MIN(*true_length, length);
    g_array_index(self->lengths, gint64, index) = length;
    self->shape[1] = g_array_index(self->lengths, gint64, spf_batch_longest(self));
}

void spf_batch_drop(SpeechfeatBatch *self, guint index, char *reason)
{
    guint row = 0;
    for (guint i = 0; i < index; i++)
        row += g_array_index(self->lengths, gint64, i) > 0;
    if (self->planned)
        g_array_remove_index(self->planned, row);
    else
        g_ptr_array_remove_index(self->members, row);
    self->shape[0]--;
    self->skipped->pdata[index] = reason;
    spf_batch_cut(self, index, 0);
}

gsize spf_batch_size(const SpeechfeatBatch *self)
{
    return self->shape[0] * self->shape[1] * self->shape[2] * sizeof(float);
}

gboolean spf_batch_plan(SpeechfeatBatch *self, SpfBackend *card, float pad_value, int threads,
                        GError **error)
{
    g_autoptr(GArray) planned = g_steal_pointer(&self->planned);
    SpfProgramMember *members = (SpfProgramMember *)planned->data;
    const gboolean all_have_rows = planned->len == self->lengths->len;
    for (guint i = 0, row = 0; i < self->lengths->len; i++) {
        const gint64 length = g_array_index(self->lengths, gint64, i);
        if (!all_have_rows && length == 0)
            continue;
        members[row].length = length;
        members[row++].true_length = g_array_index(self->true_lengths, gint64, i);
    }
    self->program = spf_card_program_new(card, members, self->shape, pad_value, threads, error);
    return self->program != NULL;
}

gboolean spf_batch_pack(SpeechfeatBatch *self, SpfBackend *device, float pad_value, GError **error)
{
    g_autoptr(GPtrArray) members = g_steal_pointer(&self->members);
    const SpfPadding padding = {.data = self->data,
                                .rows = self->shape[1],
                                .dim = self->shape[2],
                                .value = pad_value,
                                .device = device};
    return spf_pad(&padding, members, error);
}

const float *speechfeat_batch_get_data(const SpeechfeatBatch *self, gint64 *shape)
{
    if (shape)
        memcpy(shape, self->shape, sizeof(self->shape));
    return self->data;
}

const gint64 *speechfeat_batch_get_lengths(const SpeechfeatBatch *self, gint64 *count)
{
    if (count)
        *count = self->lengths->len;
    return (const gint64 *)self->lengths->data;
}

const gint64 *speechfeat_batch_get_true_lengths(const SpeechfeatBatch *self)
{
    return (const gint64 *)self->true_lengths->data;
}

double speechfeat_batch_get_frame_rate(const SpeechfeatBatch *self)
{
    return self->format.rate_d ? (double)self->format.rate_n / self->format.rate_d : 0;
}

const char *speechfeat_batch_get_skipped(const SpeechfeatBatch *self, gint64 index)
{
    g_return_val_if_fail(index >= 0 && index < self->skipped->len, NULL);
    return self->skipped->pdata[index];
}

const char *speechfeat_batch_get_warning(const SpeechfeatBatch *self, int index)
{
    return spf_nth_warning(self->warnings, index);
}

gboolean speechfeat_batch_copy_to_host(const SpeechfeatBatch *self, float *values, GError **error)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (self->program)
        return spf_return_status(error, g_error_new(SPF_ERROR, SPF_ERROR_SETTINGS,
                                                    "a planned batch does not hold its values"));
    if (!self->buffer)
        return TRUE;
    SpfBackend *device = spf_buffer_device(self->buffer, NULL);
    if (!device) {
        memcpy(values, self->data, spf_batch_size(self));
        return TRUE;
    }
    GError *cause = NULL;
    SpfKernelError failure;
    if (spf_cuda_check_process(&cause) &&
        !device->download(device, values, self->data, spf_batch_size(self), &failure))
        (void)spf_throw_kernel(&cause, SPF_ERROR_FAILED, &failure);
    return spf_return_status(error, cause);
}

gsize speechfeat_batch_get_workspace_size(const SpeechfeatBatch *self)
{
    return self->program ? spf_card_program_workspace_size(self->program) : 0;
}

static gboolean check_planned(const SpeechfeatBatch *self, GError **error)
{
    if (!self->program)
        return spf_throw(error, SPF_ERROR_SETTINGS, "the batch is not a planned one");
    return TRUE;
}

/* The card writes through the pointers. */
/* NOLINTBEGIN(readability-non-const-parameter) */
gboolean speechfeat_batch_enqueue(SpeechfeatBatch *self, float *values, gint64 *lengths,
                                  gint64 *true_lengths, gpointer workspace, gintptr stream,
                                  GError **error)
/* NOLINTEND(readability-non-const-parameter) */
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfProgramTarget target = {.output = values,
                                     .lengths = lengths,
                                     .true_lengths = true_lengths,
                                     .workspace = workspace,
                                     .stream = (gpointer)stream};
    GError *cause = NULL;
    if (check_planned(self, &cause) && spf_card_program_enqueue(self->program, &target, &cause))
        return TRUE;
    return spf_return_status(error, cause);
}

gboolean speechfeat_batch_poll(SpeechfeatBatch *self, gboolean wait, GError **error)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpfWarnings teller = {.warn = spf_collect_warning, .owner = &self->warnings};
    GError *cause = NULL;
    const gboolean done =
        check_planned(self, &cause) && spf_card_program_poll(self->program, wait, &teller, &cause);
    if (cause)
        spf_return_error(error, cause);
    return done;
}

void speechfeat_batch_free(SpeechfeatBatch *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    gst_clear_buffer(&self->buffer);
    g_clear_pointer(&self->program, spf_card_program_free);
    g_clear_pointer(&self->planned, g_array_unref);
    g_array_unref(self->lengths);
    g_array_unref(self->true_lengths);
    g_ptr_array_unref(self->skipped);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_clear_pointer(&self->members, g_ptr_array_unref);
    g_free(self);
}
