#include "tests/kernels/checkflac.h"

#include "tests/kernels/cases.h"
#include "tests/kernels/check.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_FRAMES 40
#define MAX_COUNT 4608
#define MAX_BYTES (MAX_FRAMES * MAX_COUNT * 2 * 24)

typedef struct {
    Random random;
    uint8_t *bytes;
    size_t bits;
    SpfFlacFrame frames[MAX_FRAMES];
    int count;
} Stream;

static int draw(Stream *s, int low, int high)
{
    return (int)random_between(&s->random, low, high);
}

static void put(Stream *s, uint32_t value, int bits)
{
    for (int i = bits - 1; i >= 0; i--, s->bits++)
        s->bytes[s->bits / 8] |= (value >> i & 1) << (7 - s->bits % 8);
}

static void put_noise(Stream *s, int bits)
{
    for (; bits > 0; bits -= 8)
        put(s, draw(s, 0, 255), bits < 8 ? bits : 8);
}

/* One code in `rarity` is very long. */
static void put_rice_codes(Stream *s, int count, int parameter, int rarity)
{
    for (int i = 0; i < count; i++) {
        s->bits += draw(s, 1, rarity) == 1 ? draw(s, 0, 100) : draw(s, 0, 2);
        put(s, 1, 1);
        put_noise(s, parameter);
    }
}

static void put_residuals(Stream *s, int count, int order)
{
    const int parameter_bits = draw(s, 4, 5), escape = (1 << parameter_bits) - 1;
    int partition_order = draw(s, 0, 10);
    while (count % (1 << partition_order) || count >> partition_order < order)
        partition_order--;
    put(s, parameter_bits - 4, 2);
    put(s, partition_order, 4);
    const int highest = draw(s, 0, 3) ? 12 : escape;
    for (int p = 0; p < 1 << partition_order; p++) {
        const int size = (count >> partition_order) - (p ? 0 : order);
        const int parameter = draw(s, 0, highest), width = draw(s, 0, 31);
        put(s, parameter, parameter_bits);
        if (parameter == escape) {
            put(s, width, 5);
            put_noise(s, size * width);
        } else {
            put_rice_codes(s, size, parameter, 300);
        }
    }
}

static void put_subframe(Stream *s, int count, int width, int max_order)
{
    const int wasted = draw(s, 0, 3) ? 0 : draw(s, 1, width - 1), kind = draw(s, 0, 9);
    const bool is_constant = kind == 0, is_verbatim = kind == 1, is_fixed = kind == 2;
    const int order = (int)spf_min(is_fixed ? draw(s, 0, 4) : draw(s, 1, max_order), count);
    put(s, kind < 2 ? kind : is_fixed ? 8 + order : 31 + order, 7);
    put(s, wasted > 0, 1);
    if (wasted)
        put(s, 1, wasted);
    if (is_constant || is_verbatim) {
        put_noise(s, (is_constant ? 1 : count) * (width - wasted));
        return;
    }
    put_noise(s, order * (width - wasted));
    if (!is_fixed) {
        const int precision = draw(s, 1, 15);
        put(s, precision - 1, 4);
        put(s, draw(s, 0, 15), 5);
        put_noise(s, order * precision);
    }
    put_residuals(s, count, order);
}

/* A frame here has no header. Its CRC is the formula's, a bit at a time. */
static void close_frame(Stream *s, SpfFlacFrame frame)
{
    uint16_t crc = 0;
    s->bits = spf_round_up((int64_t)s->bits, 8);
    for (size_t i = 8 * (size_t)frame.body; i < s->bits; i++)
        crc = (uint16_t)(crc << 1 ^ ((crc >> 15 ^ s->bytes[i / 8] >> (7 - i % 8)) & 1) * 0x8005);
    put(s, crc, 16);
    frame.end = (uint32_t)(s->bits / 8);
    s->frames[s->count++] = frame;
}

static void put_random_frames(Stream *s)
{
    static const int counts[] = {16, 17, 192, 576, 1000, 1152, MAX_COUNT}, orders[] = {8, 12, 32};
    static const SpfFlacChannels layouts[] = {SPF_FLAC_MONO, SPF_FLAC_LEFT_RIGHT,
                                              SPF_FLAC_LEFT_SIDE, SPF_FLAC_SIDE_RIGHT,
                                              SPF_FLAC_MID_SIDE};
    const int count = counts[draw(s, 0, 6)], max_order = orders[draw(s, 0, 2)];
    const int last_layout = draw(s, 0, 1) ? 0 : draw(s, 1, 4);
    for (int left = draw(s, 1, MAX_FRAMES); left > 0; left--) {
        const SpfFlacFrame frame = {.body = (uint32_t)(s->bits / 8),
                                    .count = left > 1 ? count : draw(s, 1, count),
                                    .channels = layouts[last_layout ? draw(s, 1, last_layout) : 0]};
        const bool first_is_side = frame.channels == SPF_FLAC_SIDE_RIGHT;
        put_subframe(s, frame.count, 16 + first_is_side, max_order);
        if (last_layout)
            put_subframe(s, frame.count,
                         16 + (frame.channels >= SPF_FLAC_LEFT_SIDE && !first_is_side), max_order);
        close_frame(s, frame);
    }
}

/* Into memory of the exact size, for the sanitizers. Returns NULL if the level refuses them. */
static int16_t *decode_all(const SpfFlacFunctions *functions, const Stream *s, size_t *size)
{
    SpfFlacFrame frames[MAX_FRAMES];
    const int channels = s->frames->channels == SPF_FLAC_MONO ? 1 : 2;
    *size = 0;
    for (int i = 0; i < s->count; i++)
        *size += sizeof(int16_t) * s->frames[i].count * channels;
    int16_t *samples = memset(malloc(*size + !*size), 0x55, *size), *next = samples;
    for (int i = 0; i < s->count; next += s->frames[i++].count * channels) {
        frames[i] = s->frames[i];
        frames[i].samples = next;
    }
    uint8_t *bytes =
        memcpy(malloc(s->bits / 8 + SPF_FLAC_SLACK), s->bytes, s->bits / 8 + SPF_FLAC_SLACK);
    bool ok = functions->decode(bytes, frames, s->count);
    for (int i = 0; ok && i < s->count; i++)
        ok = frames[i].end == s->frames[i].end;
    free(bytes);
    if (ok)
        return samples;
    free(samples);
    return NULL;
}

static const char *compare_decoding(const SpfFlacFunctions *functions, const Stream *s,
                                    bool is_valid)
{
    size_t size;
    int16_t *expected = decode_all(&spf_flac_c, s, &size), *got = decode_all(functions, s, &size);
    const char *problem = NULL;
    if (!expected != !got || (is_valid && !got))
        problem = "the frames are refused";
    else if (got && memcmp(expected, got, size) != 0)
        problem = "the samples differ";
    free(expected);
    free(got);
    return problem;
}

static const char *check_stream(const SpfFlacFunctions *functions, Stream *s)
{
    const char *problem = compare_decoding(functions, s, true);
    for (int i = 0; !problem && i < s->count; i++) {
        uint8_t *bytes = s->bytes + s->frames[i].body;
        const int size = (int)(s->frames[i].end - s->frames[i].body);
        if (!functions->crc_holds(bytes, size))
            return "a right CRC fails";
        /* The second is a multiple of one factor of the polynomial, the third of the other. */
        static const uint16_t changes[] = {0x0100, 0x0180, 0x8003};
        const int place = draw(s, 0, size - 2), change = changes[i % 3];
        for (int pass = 0; pass < 2; pass++) {
            bytes[place] ^= change >> 8;
            bytes[place + 1] ^= change & 0xff;
            if (pass == 0 && functions->crc_holds(bytes, size))
                return "a wrong CRC holds";
            if (pass == 0 && i < 2)
                problem = compare_decoding(functions, s, false);
        }
        if (i == s->count - 1)
            memcpy(bytes + place, (uint8_t[]){0xff, 0xf8}, 2);
        if (functions->find_sync(bytes, size) != spf_flac_c.find_sync(bytes, size))
            return "another sync code is found";
    }
    return problem;
}

int check_flac(const SpfCpu *cpu, uint64_t seed, int rounds)
{
    int failures = 0;
    for (uint64_t round = seed; round < seed + 4 * (uint64_t)rounds; round++) {
        Stream s = {.random = {round, 0}, .bytes = calloc(MAX_BYTES, 1)};
        put_random_frames(&s);
        const char *problem = check_stream(&cpu->flac, &s);
        if (problem)
            printf("FAIL %s, flac, seed %llu: %s\n", cpu->backend.name, (unsigned long long)round,
                   problem);
        failures += problem != NULL;
        free(s.bytes);
    }
    printf("%s: %d of %d streams of FLAC failed\n", cpu->backend.name, failures, 4 * rounds);
    return failures;
}

void time_flac(const SpfCpu *cpu)
{
    enum {
        COUNT = 4096,
        ORDER = 8,
        PARTITION_ORDER = 4
    };
    Stream s = {.bytes = calloc(MAX_BYTES, 1)};
    while (s.count < 10 * 16000 / COUNT) {
        const SpfFlacFrame frame = {.body = (uint32_t)(s.bits / 8), .count = COUNT};
        put(&s, (31 + ORDER) << 1, 8);
        put_noise(&s, 16 * ORDER);
        put(&s, 11 << 5 | 10, 9);
        put_noise(&s, 12 * ORDER);
        put(&s, PARTITION_ORDER, 6);
        for (int p = 0; p < 1 << PARTITION_ORDER; p++) {
            const int parameter = draw(&s, 4, 9);
            put(&s, parameter, 4);
            put_rice_codes(&s, (COUNT >> PARTITION_ORDER) - (p ? 0 : ORDER), parameter, 100000);
        }
        close_frame(&s, frame);
    }

    double least = INFINITY;
    for (const double end = microseconds() + 2e5; microseconds() < end;) {
        const double start = microseconds();
        free(decode_all(&cpu->flac, &s, &(size_t){0}));
        least = fmin(least, microseconds() - start);
    }
    printf("%s, least microseconds for 10 s: flac %.0f\n", cpu->backend.name, least);
    free(s.bytes);
}
