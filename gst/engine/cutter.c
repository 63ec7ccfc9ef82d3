#include "gst/engine/cutter.h"

#include "gst/engine/memory.h"

#define MAX_HELD_BYTES (1 << 30)
/* Times that differ by less were only rounded in another way. */
#define ROUNDING_NS 16

/* Samples in a row, with no time lost between them. */
typedef struct {
    gint64 position; /* of the first, as the endpoint counts */
    gint64 index;    /* of the first, among all samples */
    gint64 count;
    GstClockTime time;
} Run;

typedef struct {
    SpfHole hole;
    gint64 index;   /* of the sample after it, or of its first if it is filled */
    gint64 skipped; /* the samples' worth of it that the endpoint has been told */
} Hole;

struct SpfCutter {
    SpfCutterOptions options;
    SpfFormat format;
    gint64 unit; /* bytes */
    SpfEndpoint *endpoint;
    GByteArray *held;
    gint64 first_held; /* an index */
    GArray *runs;      /* never empty; the last ends at the endpoint's position */
    GArray *holes;
    guint unreached; /* the last so many of those */
    GError *error;   /* from within a call of the endpoint's */
};

static Run *run_at(const SpfCutter *self, guint number)
{
    return &g_array_index(self->runs, Run, number);
}

static Run *last_run(const SpfCutter *self)
{
    return run_at(self, self->runs->len - 1);
}

static GstClockTime time_in(const SpfCutter *self, const Run *run, gint64 position)
{
    return run->time + spf_format_time(&self->format, MAX(position - run->position, 0));
}

static const Run *find_run(const SpfCutter *self, gint64 position)
{
    const Run *run = last_run(self);
    while (run > run_at(self, 0) && run->position > position)
        run--;
    return run;
}

/* The part of a run between two positions, which may be empty. */
static Run clip_run(const SpfCutter *self, const Run *run, gint64 start, gint64 end)
{
    const gint64 first = MAX(start, run->position);
    return (Run){.position = first,
                 .index = run->index + first - run->position,
                 .count = MAX(MIN(end, run->position + run->count) - first, 0),
                 .time = time_in(self, run, first)};
}

static GstBuffer *join_runs(SpfCutter *self, const Run *parts, guint count)
{
    const Run *last = &parts[count - 1];
    const gboolean fills = self->options.fills;
    const gint64 length =
        last->count + (fills ? last->position - parts->position : last->index - parts->index);
    gpointer data;
    GstBuffer *buffer = spf_buffer_new(length * self->unit, &data, &self->error);
    if (buffer && fills && count > 1)
        memset(data, 0, length * self->unit);
    for (const Run *part = parts; buffer && part <= last; part++) {
        const gint64 offset = fills ? part->position - parts->position : part->index - parts->index;
        memcpy((char *)data + offset * self->unit,
               self->held->data + (part->index - self->first_held) * self->unit,
               part->count * self->unit);
    }
    return buffer;
}

static gint64 samples_in(const SpfCutter *self, GstClockTime duration)
{
    return (gint64)gst_util_uint64_scale_round(duration, self->format.rate_n, GST_SECOND);
}

static gint64 index_after(const SpfCutter *self, const Hole *hole)
{
    return hole->index + (hole->hole.filled ? samples_in(self, hole->hole.duration) : 0);
}

/* Leaves of a filled hole what lies between two indices. */
static void clip_hole(const SpfCutter *self, Hole *hole, gint64 start, gint64 end)
{
    const GstClockTime before = spf_format_time(&self->format, MAX(start - hole->index, 0));
    const GstClockTime after =
        spf_format_time(&self->format, MAX(index_after(self, hole) - end, 0));
    hole->index = MAX(hole->index, start);
    hole->hole.stream_time += before;
    hole->hole.duration -= MIN(before + after, hole->hole.duration);
    hole->hole.lost -= MIN(before + after, hole->hole.lost);
}

static GArray *holes_within(const SpfCutter *self, gint64 start, gint64 end)
{
    GArray *holes = g_array_new(FALSE, FALSE, sizeof(SpfHole));
    gint64 silence = 0;
    for (guint i = 0; i < self->holes->len; i++) {
        Hole hole = g_array_index(self->holes, Hole, i);
        if (index_after(self, &hole) <= start || hole.index >= end)
            continue;
        if (hole.hole.filled)
            clip_hole(self, &hole, start, end);
        hole.hole.offset = spf_format_time(&self->format, hole.index - start + silence);
        hole.hole.filled |= self->options.fills;
        silence += self->options.fills ? hole.skipped : 0;
        g_array_append_val(holes, hole.hole);
    }
    return holes;
}

static void give_cut(SpfCutter *self, gint64 start, gint64 end)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Run));
    for (const Run *run = find_run(self, start); run <= last_run(self); run++) {
        const Run part = clip_run(self, run, start, end);
        if (part.count)
            g_array_append_val(parts, part);
    }
    if (!parts->len)
        return;
    const Run *first = (const Run *)parts->data, *last = first + parts->len - 1;
    SpfCut cut = {.buffer = join_runs(self, first, parts->len), .start = first->time};
    if (!cut.buffer)
        return;
    const gint64 length = (gint64)gst_buffer_get_size(cut.buffer) / self->unit;
    cut.end = MAX(time_in(self, last, last->position + last->count),
                  cut.start + spf_format_time(&self->format, length));
    cut.holes = holes_within(self, first->index, last->index + last->count);
    self->options.cut(self->options.owner, cut);
}

static void on_event(gpointer cutter, SpfEndpointEvent event)
{
    SpfCutter *self = cutter;
    if (self->error)
        return;
    if (event.kind == SPF_UTTERANCE) {
        give_cut(self, event.start, event.end);
        return;
    }
    const gboolean begins = event.kind == SPF_SPEECH_BEGAN;
    const gint64 position = begins ? event.start : event.end;
    self->options.speech(self->options.owner, begins,
                         time_in(self, find_run(self, position), position));
}

SpfCutter *spf_cutter_new(const SpfCutterOptions *options, const SpfFormat *format,
                          GstClockTime time, GError **error)
{
    SpfPcm pcm = format->pcm;
    const gint64 unit = (gint64)spf_format_unit_size(format);
    const double seconds = options->endpoint.max_duration + options->endpoint.min_silence;
    pcm.channel = options->channel;
    if (!spf_format_check_channel(format, pcm.channel, error))
        return NULL;
    if (fmax(seconds, SPF_ENDPOINT_SETTLING_SECONDS) * format->rate_n * (double)unit >
        MAX_HELD_BYTES) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "an utterance of %d channels at %d Hz could take more than 1 GiB; lower "
                    "max-duration, or put waveform first",
                    pcm.channels, format->rate_n);
        return NULL;
    }

    SpfCutter *self = g_new(SpfCutter, 1);
    *self = (SpfCutter){
        .options = *options,
        .format = *format,
        .unit = unit,
        .endpoint = spf_endpoint_new(&options->endpoint, pcm, format->rate_n, on_event, self),
        .held = g_byte_array_new(),
        .runs = g_array_new(FALSE, FALSE, sizeof(Run)),
        .holes = g_array_new(FALSE, FALSE, sizeof(Hole))};
    g_array_append_vals(self->runs, &(Run){.time = time}, 1);
    if (self->endpoint)
        return self;
    spf_cutter_free(self);
    g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED, "out of memory");
    return NULL;
}

void spf_cutter_free(SpfCutter *self)
{
    spf_endpoint_free(self->endpoint);
    g_byte_array_unref(self->held);
    g_array_unref(self->runs);
    g_array_unref(self->holes);
    g_clear_error(&self->error);
    g_free(self);
}

/* Only once that is half of what is held, so that a sample is moved once on average. */
static void drop_unneeded(SpfCutter *self)
{
    const gint64 needed = spf_endpoint_first_needed(self->endpoint);
    guint count = 0;
    while (count + 1 < self->runs->len && run_at(self, count + 1)->position <= needed)
        count++;
    g_array_remove_range(self->runs, 0, count);

    const Run *run = run_at(self, 0);
    const gint64 index = run->index + CLAMP(needed - run->position, 0, run->count);
    const gint64 bytes = (index - self->first_held) * self->unit;
    if (bytes > self->held->len / 2) {
        g_byte_array_remove_range(self->held, 0, (guint)bytes);
        self->first_held = index;
    }

    /* The last hole may go on. */
    for (count = 0; count + MAX(self->unreached, 1) < self->holes->len; count++)
        if (index_after(self, &g_array_index(self->holes, Hole, count)) > index)
            break;
    g_array_remove_range(self->holes, 0, count);
}

static gboolean conclude(SpfCutter *self, GError **error)
{
    drop_unneeded(self);
    if (!self->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&self->error));
    return FALSE;
}

GstClockTime spf_cutter_time(const SpfCutter *self)
{
    const Run *run = last_run(self);
    return time_in(self, run, run->position + run->count);
}

static void begin_run(SpfCutter *self, gint64 lost, GstClockTime time)
{
    Run *last = last_run(self);
    const Run next = {.position = last->position + last->count + lost,
                      .index = last->index + last->count,
                      .time = time};
    if (last->count)
        g_array_append_val(self->runs, next);
    else
        *last = next;
}

/* An element upstream may tell a hole while it still holds a few samples from before it. Those are
 * waited for, unless the hole is a whole pause. */
static void reach_holes(SpfCutter *self)
{
    for (guint i = self->holes->len - self->unreached; i < self->holes->len; i++) {
        Hole *hole = &g_array_index(self->holes, Hole, i);
        const gint64 index = last_run(self)->index + last_run(self)->count;
        const gint64 length = hole->hole.filled ? 0 : samples_in(self, hole->hole.duration);
        if (length && hole->index > index &&
            spf_format_seconds(&self->format, length) < self->options.endpoint.min_silence)
            return;
        const gint64 lost = length - hole->skipped;
        self->unreached--;
        if (!lost)
            continue;
        hole->index = index;
        hole->skipped = length;
        spf_endpoint_skip(self->endpoint, lost);
        begin_run(self, lost, spf_cutter_time(self) + spf_format_time(&self->format, lost));
    }
}

gboolean spf_cutter_add_hole(SpfCutter *self, const SpfHole *hole, GError **error)
{
    const Hole next = {.hole = *hole,
                       .index = spf_format_units_before(&self->format, hole->offset)};
    SpfHole *last =
        self->holes->len ? &g_array_index(self->holes, Hole, self->holes->len - 1).hole : NULL;
    /* Before the first sample there is nothing to end. */
    if (!next.index && !hole->filled)
        return TRUE;
    if (last && spf_hole_extend(last, hole)) {
        self->unreached = MAX(self->unreached, 1);
    } else {
        g_array_append_val(self->holes, next);
        self->unreached++;
    }
    reach_holes(self);
    return conclude(self, error);
}

gboolean spf_cutter_add(SpfCutter *self, GstBuffer *buffer, GstClockTime time, GError **error)
{
    reach_holes(self);
    if (ABS(GST_CLOCK_DIFF(spf_cutter_time(self), time)) > ROUNDING_NS)
        begin_run(self, 0, time);
    const gint64 most = MAX(SPF_PIECE_BYTES / self->unit, 1);
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    gboolean ok = TRUE;
    for (gint64 done = 0, total = (gint64)map.size / self->unit; ok && done < total; done += most) {
        const guint8 *samples = map.data + done * self->unit;
        const gint64 count = MIN(most, total - done);
        g_byte_array_append(self->held, samples, (guint)(count * self->unit));
        last_run(self)->count += count;
        spf_endpoint_add(self->endpoint, samples, count);
        ok = conclude(self, error);
    }
    gst_buffer_unmap(buffer, &map);
    return ok;
}

gboolean spf_cutter_finish(SpfCutter *self, GError **error)
{
    spf_endpoint_break(self->endpoint);
    return conclude(self, error);
}

gboolean spf_cutter_saw_damage(const SpfCutter *self)
{
    return spf_endpoint_saw_damage(self->endpoint);
}
