/* Plain C and the vector lanes must agree on every file, and a part must be a part of the whole. */
#include "gst/formats/flac.h"
#include "kernels/cpu/functions.h"
#include "tests/fuzz/fuzz.h"

#define MAX_SAMPLES (1 << 16)

static bool any_crc_holds(const uint8_t *bytes, size_t size)
{
    g_assert(spf_flac_functions()->crc_holds(bytes, size) == spf_flac_c.crc_holds(bytes, size));
    return true;
}

/* A changed frame has a wrong CRC, which would end most inputs at their first frames. */
static gint16 *decode(const SpfExtent *extent, SpfFlacFunctions functions, gsize *size)
{
    SpfFlac flac;
    functions.crc_holds = any_crc_holds;
    if (!spf_flac_open(&flac, extent, &functions))
        return NULL;
    const gint64 count = MIN(flac.samples, MAX_SAMPLES), first = count * 2 / 5;
    *size = sizeof(gint16) * count * flac.channels;
    g_autofree gint16 *samples = g_malloc(*size);
    g_autofree gint16 *part = g_malloc(sizeof(gint16) * (count / 2) * flac.channels + 1);
    const gboolean has_part = spf_flac_read(&flac, first, count / 2, part);
    if (!spf_flac_read(&flac, 0, count, samples))
        return NULL;
    /* Two frames may carry one number, and then a reading that skips ahead finds the wrong one. */
    if (has_part && first < flac.block_size)
        g_assert(!memcmp(part, samples + first * flac.channels,
                         sizeof(gint16) * (count / 2) * flac.channels));
    return g_steal_pointer(&samples);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const SpfExtent extent = {.memory = data, .size = (gint64)size, .is_open_ended = size % 2};
    gsize bytes = 0;
    g_autofree gint16 *plain = decode(&extent, spf_flac_c, &bytes);
    g_autofree gint16 *lanes = decode(&extent, *spf_flac_functions(), &bytes);
    g_assert(!plain == !lanes);
    g_assert(!plain || memcmp(plain, lanes, bytes) == 0);
    return 0;
}
