/* Usage: callline LINE CORPUS EPOCH
 * Takes a corpus through a line by each way in of the C interface, and writes the archives
 * whole.ark, pieces.ark and batch.ark. An utterance without rows is left out. */
#include "speechfeat.h"

#include <stdio.h>

static void write_matrix(FILE *file, const char *key, const float *values, gint64 rows, int dim)
{
    if (rows == 0)
        return;
    fprintf(file, "%s %cBFM \4", key, 0);
    fwrite(&(gint32){(gint32)rows}, sizeof(gint32), 1, file);
    fputc(4, file);
    fwrite(&dim, sizeof(dim), 1, file);
    fwrite(values, dim * sizeof(float), rows, file);
}

static void write_whole(FILE *file, SpeechfeatLine *line, SpeechfeatInput *input, const char *key)
{
    GError *error = NULL;
    g_autoptr(SpeechfeatBlock) block = speechfeat_line_run(line, input, &error);
    g_assert_no_error(error);
    gint64 rows;
    int dim;
    const float *values = speechfeat_block_get_data(block, &rows, &dim);
    write_matrix(file, key, values, rows, dim);
}

/* Decodes the input, and pushes its samples in pieces of random sizes. */
static void write_pieces(FILE *file, SpeechfeatLine *line, SpeechfeatInput *input, gint64 epoch)
{
    GError *error = NULL;
    g_autoptr(SpeechfeatLine) decoder = speechfeat_line_new("", NULL, NULL);
    g_autoptr(SpeechfeatBlock) audio = speechfeat_line_run(decoder, input, &error);
    g_assert_no_error(error);
    GstBuffer *buffer = speechfeat_block_get_buffer(audio);
    const char *key = speechfeat_buffer_get_key(buffer);
    gint64 frames;
    int channels;
    const float *samples = speechfeat_block_get_data(audio, &frames, &channels);

    g_autoptr(SpeechfeatInput) like = speechfeat_input_new_samples(
        NULL, 0, SPEECHFEAT_F32, channels, (int)speechfeat_block_get_frame_rate(audio));
    speechfeat_input_set_utterance(like, key, speechfeat_buffer_get_speaker(buffer), epoch);
    g_autoptr(SpeechfeatStream) stream = speechfeat_stream_new(line, like, FALSE, &error);
    g_assert_no_error(error);

    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(key));
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(float));
    int dim = 1;
    for (gint64 done = 0, count, rows; done < frames; done += count) {
        count = g_rand_int_range(random, 0, 3000);
        count = MIN(count, frames - done);
        g_autoptr(SpeechfeatBlock) block = speechfeat_stream_push(
            stream, samples + done * channels, count, done + count == frames, &error);
        g_assert_no_error(error);
        const float *values = speechfeat_block_get_data(block, &rows, &dim);
        g_array_append_vals(all, values, rows * dim);
    }
    write_matrix(file, key, (const float *)all->data, all->len / dim, dim);
}

static void write_batch(FILE *file, SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                        GPtrArray *inputs)
{
    GError *error = NULL;
    g_autoptr(SpeechfeatBatch) batch =
        speechfeat_line_run_batch(line, (SpeechfeatInput **)inputs->pdata, inputs->len, 0, &error);
    g_assert_no_error(error);
    gint64 shape[3], count;
    const float *values = speechfeat_batch_get_data(batch, shape);
    const gint64 *lengths = speechfeat_batch_get_lengths(batch, &count);
    for (gint64 i = 0; i < count; i++)
        write_matrix(file, speechfeat_catalogue_get_key(catalogue, i),
                     values + i * shape[1] * shape[2], lengths[i], (int)shape[2]);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 4);
    GError *error = NULL;
    const gint64 epoch = g_ascii_strtoll(argv[3], NULL, 10);
    g_autoptr(SpeechfeatLine) line =
        speechfeat_line_new(argv[1], (const char *[]){"backend=cpu", NULL}, &error);
    g_assert_no_error(error);
    g_autoptr(SpeechfeatCatalogue) catalogue =
        speechfeat_catalogue_open(argv[2], SPEECHFEAT_MEDIA_AUDIO, NULL, &error);
    g_assert_no_error(error);

    FILE *whole = fopen("whole.ark", "wb"), *pieces = fopen("pieces.ark", "wb");
    FILE *batch = fopen("batch.ark", "wb");
    g_autoptr(GPtrArray) inputs =
        g_ptr_array_new_with_free_func((GDestroyNotify)speechfeat_input_free);
    for (gint64 i = 0; i < speechfeat_catalogue_get_count(catalogue); i++) {
        SpeechfeatInput *input = speechfeat_input_new_entry(catalogue, i);
        speechfeat_input_set_utterance(input, NULL, NULL, epoch);
        g_ptr_array_add(inputs, input);
        write_whole(whole, line, input, speechfeat_catalogue_get_key(catalogue, i));
        if (!speechfeat_line_get_foreign(line))
            write_pieces(pieces, line, input, epoch);
    }
    write_batch(batch, line, catalogue, inputs);
    return fclose(whole) | fclose(pieces) | fclose(batch);
}
