/* Takes the rows of a padded DLPack tensor on a card as the inputs of a planned batch. */
#include "gst/app/call.h"
#include "gst/app/dlpack.h"
#include "gst/app/run.h"
#include "gst/engine/program.h"

typedef struct {
    const char *first;
    gint64 count, length, stride; /* the stride is in bytes */
    int width;
    gboolean is_features;
    SpeechfeatSampleFormat format;
} Rows;

static gboolean find_format(const SpfTensor *tensor, Rows *rows, GError **error)
{
    const gboolean is_float = tensor->type == SPF_DLPACK_FLOAT && tensor->bits == 32;
    const gboolean is_integer =
        tensor->type == SPF_DLPACK_INT && (tensor->bits == 16 || tensor->bits == 32);
    if (rows->is_features && (!is_float || tensor->lanes != 1))
        return spf_throw(error, SPF_ERROR_FORMAT, "this line takes features as float32");
    if ((!is_float && !is_integer) || tensor->lanes != 1)
        return spf_throw(error, SPF_ERROR_FORMAT, "samples must be int16, int32 or float32");
    if (is_float)
        rows->format = SPEECHFEAT_F32;
    else
        rows->format = tensor->bits == 16 ? SPEECHFEAT_S16 : SPEECHFEAT_S32;
    return TRUE;
}

static gboolean find_shape(const SpfTensor *tensor, Rows *rows, GError **error)
{
    if (rows->is_features && tensor->dimensions != 3)
        return spf_throw(error, SPF_ERROR_FORMAT, "this line takes features as [B, T, dim]");
    if (tensor->dimensions != 2 && tensor->dimensions != 3)
        return spf_throw(error, SPF_ERROR_FORMAT, "samples must be [B, T] or [B, T, channels]");
    rows->count = tensor->shape[0];
    rows->length = tensor->shape[1];
    const gint64 width = tensor->dimensions == 3 ? tensor->shape[2] : 1;
    if (rows->count < 1 || rows->count > G_MAXINT || rows->length < 0)
        return spf_throw(error, SPF_ERROR_FORMAT, "a batch must have 1 to %d items", G_MAXINT);
    if (width < 1 || width > SPF_MAX_DIM)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the last dimension must be 1 to %d, not %" G_GINT64_FORMAT, SPF_MAX_DIM,
                         width);
    rows->width = (int)width;

    /* The stride of a dimension with one value means nothing. */
    const gint64 *strides = tensor->strides;
    if (strides && rows->length > 0 &&
        ((rows->length > 1 && strides[1] != width) || (width > 1 && strides[2] != 1)))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the values of each item must lie next to each other; only the first "
                         "dimension may have any stride");
    rows->stride = (strides ? strides[0] : rows->length * width) * (tensor->bits / 8);
    rows->first = rows->length ? tensor->data + tensor->byte_offset : NULL;
    return TRUE;
}

static gboolean check_place(const SpfTensor *tensor, const Rows *rows, SpfBackend *card,
                            GError **error)
{
    if (rows->length > 0 && spf_card_locate(card, rows->first) != tensor->device)
        return spf_throw(error, SPF_ERROR_FORMAT, "the tensor's data is not on card %d",
                         tensor->device);
    return TRUE;
}

/* The next of some texts as speechfeat_catalogue_copy_texts() gives them, which may be NULL. */
static const char *take_text(const char **texts)
{
    const char *text = *texts;
    if (!text)
        return NULL;
    *texts += strlen(text) + 1;
    return g_str_equal(text, SPEECHFEAT_NO_TEXT) ? NULL : text;
}

static SpeechfeatInput *make_input(const Rows *rows, gint64 index, gint64 length, int rate)
{
    const void *data = rows->first ? rows->first + index * rows->stride : NULL;
    if (rows->is_features)
        return speechfeat_input_new_features(data, length, rows->width);
    return speechfeat_input_new_samples(data, length, rows->format, rows->width, rate);
}

static gboolean check_lengths(const Rows *rows, const gint64 *lengths, GError **error)
{
    for (gint64 i = 0; lengths && i < rows->count; i++)
        if (lengths[i] < 0 || lengths[i] > rows->length)
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "item %" G_GINT64_FORMAT ": its length must be 0 to %" G_GINT64_FORMAT
                             ", not %" G_GINT64_FORMAT,
                             i, rows->length, lengths[i]);
    return TRUE;
}

static SpfBackend *examine(const SpeechfeatLine *line, const SpfTensor *tensor,
                           const gint64 *lengths, Rows *rows, GError **error)
{
    *rows = (Rows){.is_features = speechfeat_line_get_input(line) == SPEECHFEAT_MEDIA_FEATURES};
    if (tensor->device_type != SPF_DLPACK_CUDA && tensor->device_type != SPF_DLPACK_CUDA_MANAGED) {
        (void)spf_throw(error, SPF_ERROR_FORMAT, "the tensor is not on a CUDA card");
        return NULL;
    }
    if (!spf_app_line_check_plannable(line, error) || !find_format(tensor, rows, error) ||
        !find_shape(tensor, rows, error) || !check_lengths(rows, lengths, error))
        return NULL;
    SpfBackend *card = spf_app_line_open_card(line, tensor->device, error);
    return card && check_place(tensor, rows, card, error) ? card : NULL;
}

SpeechfeatBatch *speechfeat_line_plan_tensor(SpeechfeatLine *line, const void *dltensor,
                                             const gint64 *lengths, int rate, const char *keys,
                                             const char *speakers, gint64 epoch, float pad_value,
                                             GError **error)
{
    g_return_val_if_fail(line && dltensor, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfTensor *tensor = dltensor;
    Rows rows;
    GError *cause = NULL;
    SpfBackend *card = examine(line, tensor, lengths, &rows, &cause);
    if (!card)
        return spf_return_error(error, cause);

    g_autoptr(GPtrArray) inputs =
        g_ptr_array_new_full((guint)rows.count, (GDestroyNotify)speechfeat_input_free);
    for (gint64 i = 0; i < rows.count; i++) {
        SpeechfeatInput *input = make_input(&rows, i, lengths ? lengths[i] : rows.length, rate);
        const char *key = take_text(&keys);
        speechfeat_input_set_utterance(input, key, take_text(&speakers),
                                       key ? epoch : (gint64)((guint64)epoch + i));
        g_ptr_array_add(inputs, input);
    }
    const SpfBatchRequest request = {.inputs = (SpeechfeatInput *const *)inputs->pdata,
                                     .count = rows.count,
                                     .device = tensor->device,
                                     .card = card,
                                     .all_on_card = TRUE,
                                     .pad_value = pad_value};
    SpeechfeatBatch *batch = spf_plan_batch(line, &request, &cause);
    return batch ? batch : spf_return_error(error, cause);
}
