#include "gst/engine/lockstep.h"

/* Pieces by which the requests to the cache run ahead. */
#define AHEAD 4

/* One stage of each piece that has outputs there. */
typedef struct {
    SpfLockstepPiece *pieces[SPF_LOCKSTEP_PIECES];
    SpfStage *stages[SPF_LOCKSTEP_PIECES];
    SpfSpan spans[SPF_LOCKSTEP_PIECES];
    guint count;
    gsize output_size;
} Round;

/* Thousands of streams do not stay in the cache from one push to the next. Asking for the same part
 * of all of them at once lets the waits overlap. Returns the most stages that any has. */
static guint prefetch_stages(const SpfLockstepPiece *pieces, guint count)
{
    guint most = 0;
    for (guint i = 0; i < count; i++)
        __builtin_prefetch(pieces[i].pass);
    for (guint i = 0; i < count; i++) {
        most = MAX(most, pieces[i].stages);
        for (guint index = 0; index < pieces[i].stages; index++)
            spf_prefetch(spf_pass_stage(pieces[i].pass, index), sizeof(SpfStage));
    }
    return most;
}

/* Gives each piece to the stage that is `remaining` from its pass's end. Passes differ mostly at
 * their start, by a resampler or an augmenter, so counting from the end keeps like stages together.
 */
static gboolean gather(Round *round, SpfLockstepPiece *pieces, guint count, guint remaining,
                       GError **error)
{
    round->count = 0;
    round->output_size = 0;
    for (SpfLockstepPiece *piece = pieces; piece < pieces + count; piece++) {
        const SpfLockstepPiece *ahead = piece + AHEAD;
        if (ahead < pieces + count && ahead->stages >= remaining && ahead->count)
            spf_stage_prefetch(spf_pass_stage(ahead->pass, ahead->stages - remaining),
                               ahead->count);
        if (piece->stages < remaining || !piece->count)
            continue;
        SpfStage *stage = spf_pass_stage(piece->pass, piece->stages - remaining);
        SpfSpan *span = &round->spans[round->count];
        if (!spf_stage_take(stage, piece->data, piece->count, span, error))
            return FALSE;
        piece->count = span->output_count;
        if (!piece->count) {
            spf_stage_trim(stage);
            continue;
        }
        round->pieces[round->count] = piece;
        round->stages[round->count++] = stage;
        round->output_size += span->output_count * span->plan->output_dim * sizeof(float);
    }
    return TRUE;
}

static gboolean compute(Round *round, SpfBytes *output, GError **error)
{
    float *values = spf_bytes_extend(output, round->output_size, SPF_LOCKSTEP_ROWS, error);
    if (!values)
        return FALSE;
    for (guint i = 0; i < round->count; i++) {
        round->pieces[i]->data = round->spans[i].output = values;
        values += round->spans[i].output_count * round->spans[i].plan->output_dim;
    }

    SpfBackend *cpu = spf_pass_cpu(round->pieces[0]->pass);
    SpfKernelError cause;
    if (!cpu->run(cpu, round->spans, round->count, &cause))
        return spf_throw(error, SPF_ERROR_FAILED, "%s: %s", cpu->name, cause.message);
    for (guint i = 0; i < round->count; i++) {
        round->pieces[i]->saw_damage |= round->spans[i].saw_non_finite;
        spf_stage_trim(round->stages[i]);
    }
    return TRUE;
}

gboolean spf_lockstep_feed(SpfLockstepPiece *pieces, guint count, SpfBytes *scratch,
                           SpfBytes *output, GError **error)
{
    for (guint remaining = prefetch_stages(pieces, count); remaining > 0; remaining--) {
        Round round;
        if (!gather(&round, pieces, count, remaining, error))
            return FALSE;
        /* The stages have copied what the round before left here. */
        scratch->size = 0;
        if (round.count && !compute(&round, remaining > 1 ? scratch : output, error))
            return FALSE;
    }
    return TRUE;
}
