/* dumpcase fbank|FACTOR ZERO_CROSSINGS s16|f32 OFFSET: writes the device memory of one block in the
 * middle of an utterance, for count_instructions.py. The tile is at address 0 and its span at 64.
 * The samples begin OFFSET bytes after an aligned address. */
#include "kernels/resample.h"
#include "kernels/spectral.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPAN_AT = 64,
    PLAN_AT = 1024,
    INPUT_AT = 1 << 18,
    SAMPLES = 40000
};

int main(int argc, char **argv)
{
    static char memory[INPUT_AT + 8 * SAMPLES];
    if (argc != 5)
        return 2;
    SpfSpectralOptions fbank = spf_spectral_defaults();
    fbank.num_mel_bins = 80;
    SpfKernelError error;
    SpfPlan *plan =
        strcmp(argv[1], "fbank")
            ? spf_speed_plan(strtod(argv[1], NULL), (int)strtol(argv[2], NULL, 10), 1, &error)
            : spf_spectral_plan(&fbank, &error);
    if (!plan || plan->size > INPUT_AT - PLAN_AT)
        return 1;

    const uint32_t tile[] = {0, 1};
    const SpfSpan span = {
        .plan = (const SpfPlan *)PLAN_AT,
        .pcm = {strcmp(argv[3], "f32") ? SPF_S16 : SPF_F32, 1, 0},
        .input = (const char *)INPUT_AT + strtol(argv[4], NULL, 10),
        .input_count = SAMPLES,
        .input_total = SAMPLES,
        .output_count = plan->geometry->length(plan, SAMPLES),
    };
    memcpy(memory, tile, sizeof(tile));
    memcpy(memory + SPAN_AT, &span, sizeof(span));
    memcpy(memory + PLAN_AT, plan, plan->size);
    free(plan);
    return fwrite(memory, sizeof(memory), 1, stdout) != 1;
}
