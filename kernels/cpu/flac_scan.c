/* The two passes over FLAC's bytes that decode nothing. Compiled for every vector level. */
#include "kernels/cpu/lanes.h"

typedef uint8_t ByteVec __attribute__((vector_size(4 * LANES)));

static size_t find_sync(const uint8_t *bytes, size_t size)
{
    size_t i = 0;
    for (ByteVec first, second; i + sizeof(first) < size; i += sizeof(first)) {
        memcpy(&first, bytes + i, sizeof(first));
        memcpy(&second, bytes + i + 1, sizeof(second));
        if (any((IntVec)((first & (second ^ 0x07)) == 0xff) != 0))
            break;
    }
    return i + spf_flac_c.find_sync(bytes + i, size - i);
}

#define WORDS 15
#define WIDEST 64

/* Modulo 2, the square of a sum is the sum of the squares. So with w = x^8, x^16, x^32 and so on,
 * w^15 + w + 1 is a multiple of x^15 + x + 1, and dividing by it takes two XORs for each word of
 * that width. This leaves 15 words that are a multiple of x^15 + x + 1 if the bytes were. */
SPF_ALWAYS_INLINE void fold(const uint8_t *restrict bytes, size_t size, size_t width,
                            uint8_t *restrict rest)
{
    const size_t block = WORDS * width, last = block - width;
    uint8_t padded[WORDS * WIDEST];
    memset(rest, 0, block);
    for (size_t done = 0; done < size; done += block) {
        const uint8_t *next = bytes + done;
        if (size - done < block)
            next = memcpy(memset(padded, 0, block), next, size - done);
        for (size_t i = 0; i < last; i++)
            rest[i] ^= next[i] ^ rest[i + width];
        for (size_t i = last; i < block; i++)
            rest[i] ^= next[i] ^ rest[i - last];
    }
    for (size_t i = 0; i < last; i++)
        rest[i] ^= rest[i + width];
}

/* The CRC's polynomial is (x + 1) (x^15 + x + 1), and a multiple of x + 1 has even parity. */
static bool crc_holds(const uint8_t *bytes, size_t size)
{
    uint8_t sum = 0, wide[WORDS * WIDEST], narrow[WORDS * 8], rest[WORDS];
    for (size_t i = 0; i < size; i++)
        sum ^= bytes[i];
    fold(bytes, size, WIDEST, wide);
    fold(wide, sizeof(wide), 8, narrow);
    fold(narrow, sizeof(narrow), 1, rest);

    unsigned remainder = 0;
    for (int i = 0; i < WORDS; i++) {
        const unsigned top = remainder >> 7;
        remainder = ((remainder & 0x7f) << 8 | rest[i]) ^ top ^ (top << 1);
    }
    return remainder == 0 && !__builtin_parity(sum);
}

void SPF_LEVELLED(spf_init_flac_scan)(SpfCpu *cpu)
{
    cpu->flac.find_sync = find_sync;
    cpu->flac.crc_holds = crc_holds;
}
