/* FLAC with one frame in each lane. Compiled for every vector level.
 *
 * The lanes go through a channel together, RUN samples at a time: each loads 128 bits from its own
 * place and takes that many Rice codes from them, and then the predictors turn the residuals into
 * samples. A lane whose run is anything else (raw, too long, or the end of its frame) reads it
 * again in plain C. Row t holds sample t of every lane, and the rows are transposed at the end. */
#include "kernels/cpu/flac_subframe.h"
#include "kernels/cpu/intlanes.h"

#define RUN 8
#define WINDOW_WORDS 4

/* The part of each lane's Subframe that changes. A raw partition has a parameter of RAW or more,
 * with which no code fits. */
#define RAW 64
typedef struct {
    UintVec position, parameter;
    IntVec left;
    IntVec active; /* the lane still has residuals to read */
} Cursor;

/* A row of 16-bit samples is `paired`: sample t lies in the high half of its lane and sample t - 1
 * in the low one, so that one multiplication serves two coefficients. With a side channel in any
 * lane, the rows are plain 32-bit numbers. */
typedef struct {
    const uint8_t *bytes;
    int lanes; /* that have a frame */
    Subframe subframes[LANES];
    bool paired;
    int order; /* the highest */

    UintVec limit, parameter_bits, shift, wasted;
    UintVec spare; /* bits of a lane that its samples do not need */
    IntVec count, partition_size;
    UintVec coefficients[FLAC_MAX_ORDER];
} Channel;

SPF_ALWAYS_INLINE void advance(UintVec window[WINDOW_WORDS], UintVec bits)
{
    for (int i = 0; i < WINDOW_WORDS - 1; i++)
        window[i] = shift_left(window[i], bits) | shift_right(window[i + 1], 32 - bits);
    window[WINDOW_WORDS - 1] = shift_left(window[WINDOW_WORDS - 1], bits);
}

/* Reads a run of residuals, and returns the lanes in which that went wrong. `partitions_end` must
 * be set if a partition may end before the run does. */
SPF_ALWAYS_INLINE IntVec read_run(const Channel *channel, Cursor *cursor, UintVec *rows,
                                  bool partitions_end)
{
    UintVec window[WINDOW_WORDS], parameter = cursor->parameter;
    UintVec used = cursor->position % 8, room = {0};
    gather_columns(window, channel->bytes, cursor->position / 8);
    for (int i = 0; i < WINDOW_WORDS; i++)
        window[i] = swap_bytes(window[i]);
    advance(window, used);

#pragma GCC unroll 8
    for (int t = 0; t < RUN; t++) {
        if (partitions_end && any((cursor->left == t) & cursor->active)) {
            const IntVec begins = cursor->left == t;
            const UintVec bits = channel->parameter_bits & (UintVec)begins;
            const IntVec is_raw = shift_right(~window[0], 32 - bits) == 0;
            parameter = uselect(begins, shift_right(window[0], 32 - bits) | (RAW & (UintVec)is_raw),
                                parameter);
            cursor->left += channel->partition_size & begins;
            advance(window, bits);
            used += bits;
        }
        /* A code is so many zeros, a one, and the low bits. */
        const UintVec zeros = leading_zeros(window[0]), bits = zeros + parameter + 1;
        const UintVec folded = shift_right(window[0], 32 - bits) + shift_left(zeros - 1, parameter);
        rows[t] = ((folded >> 1) ^ -(folded & 1)) & (UintVec)cursor->active;
        advance(window, bits);
        used += bits;
        room |= 32 - bits;
    }

    cursor->parameter = parameter;
    cursor->left -= RUN & cursor->active;
    cursor->position =
        cursor->position / 8 * 8 + uselect(cursor->active, used, cursor->position % 8);
    room |= (32 * WINDOW_WORDS - used) | (channel->limit - cursor->position);
    return (IntVec)room < 0;
}

static void store_lane(Cursor *cursor, int lane, const Subframe *s, int done)
{
    cursor->position[lane] = s->position;
    cursor->parameter[lane] = s->parameter + (s->is_raw ? RAW : 0);
    cursor->left[lane] = s->left;
    cursor->active[lane] = -(done < s->count && !s->is_constant && !s->failed);
}

/* Reads the run at row `first` again, in the lanes that are `wrong`. */
static __attribute__((noinline)) void mend_run(Channel *channel, const Cursor *before,
                                               Cursor *after, const IntVec *wrong, UintVec *rows,
                                               int first)
{
    for (int lane = 0; lane < channel->lanes; lane++) {
        if (!(*wrong)[lane])
            continue;
        Subframe *s = &channel->subframes[lane];
        s->position = before->position[lane];
        s->parameter = (int)(before->parameter[lane] % RAW);
        s->is_raw = before->parameter[lane] >= RAW;
        s->left = before->left[lane];
        for (int t = first; t < first + RUN && t < s->count; t++)
            rows[t][lane] = (uint32_t)read_residual(s);
        store_lane(after, lane, s, first + RUN);
    }
}

/* Both turn a run of residuals into samples, in place. The latest sample is added last, because the
 * next has to wait for it. */
SPF_ALWAYS_INLINE void predict_paired(const Channel *channel, UintVec *rows, int order)
{
    UintVec latest = rows[-1];
#pragma GCC unroll 8
    for (int t = 0; t < RUN; t++) {
        UintVec sum = shift_left(rows[t], channel->shift);
#pragma GCC unroll 16
        for (int i = order - 2; i > 0; i -= 2)
            sum += multiply_pairs(rows[t - 1 - i], channel->coefficients[i]);
        sum =
            (UintVec)keep_in_register((Vec)sum) + multiply_pairs(latest, channel->coefficients[0]);
        rows[t] = latest = (shift_left(sum, 16 - channel->shift) & 0xffff0000) | latest >> 16;
    }
}

SPF_ALWAYS_INLINE void predict_plain(const Channel *channel, UintVec *rows, int order)
{
    for (int t = 0; t < RUN; t++) {
        UintVec sum = shift_left(rows[t], channel->shift);
        for (int i = order - 1; i >= 0; i--)
            sum += rows[t - 1 - i] * channel->coefficients[i];
        sum = shift_left(sum, channel->spare - channel->shift);
        rows[t] = (UintVec)((IntVec)sum >> (IntVec)channel->spare);
    }
}

/* Encoders choose orders up to 8 by default, and up to 12 at their highest level. */
SPF_ALWAYS_INLINE void predict(const Channel *channel, UintVec *rows)
{
    if (!channel->paired)
        predict_plain(channel, rows, channel->order);
    else if (channel->order <= 8)
        predict_paired(channel, rows, 8);
    else if (channel->order <= 12)
        predict_paired(channel, rows, 12);
    else
        predict_paired(channel, rows, FLAC_MAX_ORDER);
}

static bool read_headers(Channel *channel, const SpfFlacFrame *frames, int number,
                         const UintVec *positions)
{
    channel->paired = true;
    for (int lane = 0; lane < channel->lanes; lane++) {
        Subframe *s = &channel->subframes[lane];
        if (!begin_subframe(s, channel->bytes, &frames[lane], number, (*positions)[lane]))
            return false;
        channel->paired &= s->width == 16;
        channel->order = (int)spf_max(channel->order, s->order);
        channel->limit[lane] = s->limit;
        channel->parameter_bits[lane] = s->parameter_bits;
        channel->shift[lane] = s->shift;
        channel->wasted[lane] = s->wasted;
        channel->spare[lane] = 32 - s->width;
        channel->count[lane] = s->count;
        channel->partition_size[lane] = s->partition_size;
    }
    return true;
}

/* Puts the predictors into lanes, and decodes the first rows, which hold every lane's warm-up. */
static void warm_up(Channel *channel, Cursor *cursor, UintVec *rows, int count)
{
    memset(rows - FLAC_MAX_ORDER, 0, (FLAC_MAX_ORDER + count) * sizeof(*rows));
    for (int lane = 0; lane < channel->lanes; lane++) {
        Subframe *s = &channel->subframes[lane];
        for (int i = 0; i < s->order; i += channel->paired ? 2 : 1) {
            const uint32_t value = (uint32_t)s->coefficients[i];
            channel->coefficients[i][lane] =
                channel->paired ? value << 16 | (uint16_t)s->coefficients[i + 1] : value;
        }
        int32_t samples[FLAC_MAX_ORDER] = {0};
        read_first_samples(s, samples, (int)spf_min(count, s->count));
        for (int t = 0; t < count; t++)
            rows[t][lane] = (uint32_t)samples[t];
        store_lane(cursor, lane, s, count);
    }
    for (int t = 0; channel->paired && t < count; t++)
        rows[t] = rows[t] << 16 | rows[t - 1] >> 16;
}

/* Decodes `count` rows from the subframes at `positions`, and moves those on to their ends. */
static bool decode_channel(Channel *channel, const SpfFlacFrame *frames, int number,
                           UintVec *positions, UintVec *rows, int count)
{
    if (!read_headers(channel, frames, number, positions))
        return false;
    Cursor start = {0};
    const int first = (int)spf_round_up(channel->order, RUN);
    warm_up(channel, &start, rows, first);

    Cursor cursor = start;
    for (int t = first; t < count; t += RUN) {
        const Cursor before = cursor;
        IntVec wrong;
        if (any((cursor.left < RUN) & cursor.active))
            wrong = read_run(channel, &cursor, rows + t, true);
        else
            wrong = read_run(channel, &cursor, rows + t, false);
        wrong = (wrong | (channel->count < t + RUN)) & cursor.active;
        if (any(wrong)) {
            /* Copies, so that the cursor itself can stay in registers. */
            Cursor from = before, to = cursor;
            mend_run(channel, &from, &to, (IntVec[]){wrong}, rows, t);
            cursor = to;
        }
        predict(channel, rows + t);
    }

    *positions = cursor.position;
    for (int lane = 0; lane < channel->lanes; lane++)
        if (channel->subframes[lane].failed)
            return false;
    return true;
}

/* Writes LANES words of each lane to its frame's samples, `offset` bytes in. */
SPF_ALWAYS_INLINE void write_words(Vec words[LANES], const SpfFlacFrame *frames, int lanes,
                                   int offset, int frame_size)
{
    transpose(words);
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        const int room = lane < lanes ? frames[lane].count * frame_size - offset : 0;
        if (room >= (int)sizeof(Vec))
            memcpy((char *)frames[lane].samples + offset, &words[lane], sizeof(Vec));
        else if (room > 0)
            memcpy((char *)frames[lane].samples + offset, (Vec[]){words[lane]}, room);
    }
}

/* The odd rows hold every sample once, in the order of memory. */
static void write_mono(const Channel *channel, const UintVec *rows, const SpfFlacFrame *frames,
                       int count)
{
    const UintVec spilled = shift_left(0xffff + (UintVec){0}, channel->wasted) & 0xffff0000;
    for (int first = 0; first < count; first += 2 * LANES) {
        Vec words[LANES];
        for (int i = 0; i < LANES; i++)
            words[i] = (Vec)(shift_left(rows[first + 2 * i + 1], channel->wasted) & ~spilled);
        write_words(words, frames, channel->lanes, 2 * first, 2);
    }
}

SPF_ALWAYS_INLINE IntVec sample_of(const Channel *channel, UintVec row)
{
    const UintVec high = channel->paired ? row & 0xffff0000 : shift_left(row, channel->spare);
    return (IntVec)shift_left(high, channel->wasted) >> (IntVec)channel->spare;
}

static void write_stereo(const Channel channels[2], UintVec *const rows[2],
                         const SpfFlacFrame *frames, int count)
{
    IntVec layout = {0};
    for (int lane = 0; lane < channels->lanes; lane++)
        layout[lane] = (int32_t)frames[lane].channels;
    const IntVec mid_side = layout == SPF_FLAC_MID_SIDE, left_side = layout == SPF_FLAC_LEFT_SIDE;
    const IntVec left_is_sum = mid_side | (layout == SPF_FLAC_SIDE_RIGHT);

    for (int first = 0; first < count; first += LANES) {
        Vec words[LANES];
        for (int i = 0; i < LANES; i++) {
            const IntVec a = sample_of(&channels[0], rows[0][first + i]);
            const IntVec b = sample_of(&channels[1], rows[1][first + i]);
            const IntVec base = a - (b >> 1 & mid_side);
            const UintVec left = (UintVec)(base + (b & left_is_sum));
            const UintVec right =
                uselect(mid_side | left_side, (UintVec)(base - (b & left_side)), (UintVec)b);
            words[i] = (Vec)((left & 0xffff) | right << 16);
        }
        write_words(words, frames, channels->lanes, 4 * first, 4);
    }
}

static bool decode_lanes(const uint8_t *bytes, SpfFlacFrame *frames, int lanes,
                         UintVec *const rows[2], int count)
{
    const bool stereo = frames->channels != SPF_FLAC_MONO;
    Channel channels[2];
    UintVec positions = {0};
    for (int lane = 0; lane < lanes; lane++)
        positions[lane] = 8 * frames[lane].body;
    for (int c = 0; c <= stereo; c++) {
        channels[c] = (Channel){.bytes = bytes, .lanes = lanes};
        if (!decode_channel(&channels[c], frames, c, &positions, rows[c], count))
            return false;
    }

    if (stereo)
        write_stereo(channels, rows, frames, count);
    else
        write_mono(channels, rows[0], frames, count);
    for (int lane = 0; lane < lanes; lane++)
        if (!end_frame(&frames[lane], positions[lane]))
            return false;
    return true;
}

static bool decode(const uint8_t *bytes, SpfFlacFrame *frames, int count)
{
    int longest = 1;
    for (int i = 0; i < count; i++)
        longest = (int)spf_max(longest, frames[i].count);
    /* Enough for any warm-up, and a multiple of what is transposed at once. */
    const int row_count = (int)spf_round_up(longest, FLAC_MAX_ORDER);
    const size_t stride = FLAC_MAX_ORDER + row_count;
    const bool stereo = count > 0 && frames->channels != SPF_FLAC_MONO;
    UintVec *scratch = spf_scratch((1 + stereo) * stride * sizeof(UintVec));
    if (!scratch)
        return false;

    UintVec *const rows[2] = {scratch + FLAC_MAX_ORDER, scratch + FLAC_MAX_ORDER + stereo * stride};
    bool ok = true;
    for (int first = 0; ok && first < count; first += LANES)
        ok = decode_lanes(bytes, frames + first, (int)spf_min(LANES, count - first), rows,
                          row_count);
    spf_scratch_free(scratch);
    return ok;
}

void SPF_LEVELLED(spf_init_flac)(SpfCpu *cpu)
{
    cpu->flac.decode = decode;
}
