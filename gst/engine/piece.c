#include "gst/engine/piece.h"

#include "gst/engine/deferred.h"

void spf_piece_clear(SpfPiece *self)
{
    g_clear_pointer(&self->utterance, spf_utterance_unref);
    g_clear_pointer(&self->feed.pass, spf_pass_free);
    gst_clear_buffer(&self->feed.buffer);
    gst_clear_mini_object(&self->marker);
}

void spf_warnings_tell(SpfWarnings *self, const char *warning)
{
    if (warning && g_atomic_int_compare_and_exchange(&self->told_other, FALSE, TRUE))
        self->warn(self->owner, warning);
}

char *spf_describe_damage(const char *name)
{
    return g_strdup_printf("%s holds NaN, infinity or an absurd value; these count as 0", name);
}

void spf_warnings_tell_damage(SpfWarnings *self, const SpfUtterance *utterance)
{
    if (!g_atomic_int_compare_and_exchange(&self->told_damage, FALSE, TRUE))
        return;
    g_autofree char *warning = spf_describe_damage(utterance->key ? utterance->key : "the input");
    self->warn(self->owner, warning);
}

void spf_warnings_tell_scale(SpfWarnings *self, const SpfUtterance *utterance)
{
    if (!g_atomic_int_compare_and_exchange(&self->told_scale, FALSE, TRUE))
        return;
    g_autofree char *warning = g_strdup_printf("%s holds floats far beyond -1 to 1, as if on the "
                                               "scale of 16-bit integers, so its features "
                                               "are too high; divide such audio by 32768",
                                               utterance->key ? utterance->key : "the input");
    self->warn(self->owner, warning);
}

void spf_warnings_check(SpfWarnings *self, const SpfPass *pass, const SpfUtterance *utterance)
{
    if (spf_pass_saw_damage(pass))
        spf_warnings_tell_damage(self, utterance);
    spf_warnings_tell(self, spf_pass_warning(pass));
}

typedef struct {
    SpfPiece piece;
    SpfLine *line; /* that its pass belongs to */
    SpfWarnings *warnings;
    GObject *owner;
} Deferred;

static GstBuffer *compute_deferred(gpointer data, GError **error)
{
    Deferred *self = data;
    SpfFeed *feed = &self->piece.feed;
    if (!spf_buffer_compute(&feed->buffer, error) || !spf_pass_feed_one(feed, error))
        return NULL;
    spf_warnings_check(self->warnings, feed->pass, self->piece.utterance);
    return g_steal_pointer(&feed->buffer);
}

static void free_deferred(gpointer data)
{
    g_autofree Deferred *self = data;
    spf_piece_clear(&self->piece);
    spf_line_unref(self->line);
    g_object_unref(self->owner);
}

void spf_piece_defer(SpfPiece *piece, SpfLine *line, SpfWarnings *warnings)
{
    const gsize size = piece->utterance->length * spf_format_unit_size(&piece->format);
    if (!size)
        return;
    Deferred *deferred = g_new(Deferred, 1);
    *deferred =
        (Deferred){.piece = {.utterance = spf_utterance_ref(piece->utterance), .feed = piece->feed},
                   .line = spf_line_ref(line),
                   .warnings = warnings,
                   .owner = g_object_ref(warnings->owner)};
    piece->feed.pass = NULL;
    piece->feed.buffer = spf_deferred_buffer_new(size, compute_deferred, deferred, free_deferred);
}
