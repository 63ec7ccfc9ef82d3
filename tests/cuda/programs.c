#include "tests/cuda/programs.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/module.h"
#include "tests/cuda/support.h"

#include <stdlib.h>

/* An item of a program that gathers statistics, and then applies a plan that is derived from them.
 */
typedef struct {
    SpfProgramStep steps[3];
    SpfProgramItem item;
    SpfSpan gathered, reference, expected;
} Derived;

/* It takes the span's plan and input, and the other plan. All but `cut` of the outputs are kept. */
static void derive_on_cpu(Derived *self, SpfSpan gathering, SpfPlan *plan, SpfDerivation derivation,
                          int64_t cut)
{
    SpfBackend *cpu = spf_cpu_level(0);
    SpfSpan half = gathering, applied = gathering;
    half.output_count /= 2;
    applied.plan = plan;
    applied.side = gathering.input;
    applied.side_count = plan->side_unit_size ? 1000 : 0;
    self->gathered = computed(cpu, gathering);
    self->reference = computed(cpu, half);
    derivation.state = self->gathered.state;
    derivation.reference = self->reference.state;
    derivation.count = (double)gathering.input_count * plan->output_dim;
    self->steps[0] = (SpfProgramStep){.span = self->reference};
    self->steps[1] = (SpfProgramStep){.span = self->gathered};
    self->steps[2] = (SpfProgramStep){.span = applied, .derivation = derivation};
    self->item = (SpfProgramItem){.steps = self->steps,
                                  .step_count = COUNT_OF(self->steps),
                                  .input = gathering.input,
                                  .input_bytes = input_bytes(&gathering),
                                  .length = applied.output_count - cut,
                                  .true_length = applied.output_count / 2};

    SpfPlan *complete = memcpy(malloc(plan->size), plan, plan->size);
    if (derivation.rule != SPF_DERIVE_CMVN)
        spf_derive(&derivation, complete);
    for (int c = 0; derivation.rule == SPF_DERIVE_CMVN && c < plan->input_dim; c++)
        spf_cmvn_fill_column(&derivation.cmvn, derivation.state, (SpfAffinePlan *)complete, c);
    applied.plan = complete;
    self->expected = computed(cpu, applied);
    free(complete);
}

static void free_derived(Derived *self)
{
    free((void *)self->steps[2].span.plan);
    free_output(&self->expected);
    free_output(&self->reference);
    free_output(&self->gathered);
    free_case(&self->gathered);
}

static void take_from_card(SpfBackend *backend, void *host, void *memory, size_t bytes)
{
    SpfKernelError error;
    EXPECT_OK(backend->download(backend, host, memory, bytes, &error));
    backend->release(backend, memory);
}

/* Three such items and an empty one, as one program on the legacy stream. */
static SpfProgramFindings expect_padded(SpfBackend *backend, Derived derived[3], int dim)
{
    const SpfProgramFunctions *programs = &spf_cuda_module()->programs;
    const SpfProgramItem items[] = {derived[0].item, derived[1].item, derived[2].item, {0}};
    const SpfProgramSource source = {
        .items = items, .count = 4, .rows = items[0].length, .dim = dim, .pad_value = -3};
    SpfKernelError error;
    SpfProgram *program = programs->make(backend, &source, &error);
    EXPECT_OK(program);
    size_t copy_count;
    const SpfProgramCopy *copies = programs->copies(program, &copy_count);
    for (size_t i = 0; i < copy_count; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].bytes);

    int64_t lengths[4], true_lengths[4];
    const size_t each = source.rows * dim, bytes = source.count * each * sizeof(float);
    const SpfProgramTarget target = {
        .output = backend->allocate(backend, bytes),
        .lengths = backend->allocate(backend, sizeof(lengths)),
        .true_lengths = backend->allocate(backend, sizeof(true_lengths)),
        .workspace = backend->allocate(backend, programs->workspace_size(program))};
    bool done;
    SpfProgramFindings findings;
    EXPECT_OK(programs->enqueue(program, &target, &error));
    EXPECT_OK(programs->poll(program, true, &done, &findings, &error));
    programs->free(program);

    float *got = malloc(bytes);
    take_from_card(backend, got, target.output, bytes);
    take_from_card(backend, lengths, target.lengths, sizeof(lengths));
    take_from_card(backend, true_lengths, target.true_lengths, sizeof(true_lengths));
    backend->release(backend, target.workspace);
    for (size_t i = 0; i < source.count; i++) {
        const size_t filled = items[i].length * dim;
        EXPECT(lengths[i] == items[i].length && true_lengths[i] == items[i].true_length);
        for (size_t n = 0; n < each; n++)
            EXPECT(got[i * each + n] ==
                   (n < filled ? derived[i].expected.output[n] : source.pad_value));
    }
    free(got);
    for (int i = 0; i < 3; i++)
        free_derived(&derived[i]);
    return findings;
}

/* More columns than a block has threads, and more values than one block pads. */
static void expect_derived_from_rows(SpfBackend *backend)
{
    enum {
        DIM = 700
    };
    const SpfCmvnOptions cmvn = {.norm_means = true, .norm_vars = true};
    const SpfMaskOptions masks = {2, 2, 5, 100};
    const SpfPcm none = {0};
    SpfKernelError error;
    const SpfSpan first = recast(spf_stats_plan(DIM, SPF_STATS_SQUARES, &error), none, 50);
    for (int64_t t = 0; t < first.input_count; t++)
        ((float *)first.input)[t * DIM + 400] = ((float *)first.input)[t * DIM + 520] = 2;

    Derived derived[3];
    derive_on_cpu(&derived[0], first, spf_blank_cmvn_plan(&cmvn, DIM, &error),
                  (SpfDerivation){.rule = SPF_DERIVE_CMVN, .cmvn = cmvn}, 0);
    derive_on_cpu(&derived[1], recast(spf_stats_plan(DIM, SPF_STATS_PEAK, &error), none, 40),
                  spf_affine_plan(DIM, -INFINITY, 4, 0.25f, &error),
                  (SpfDerivation){.rule = SPF_DERIVE_FLOOR, .amount = 3}, 9);
    derive_on_cpu(&derived[2], recast(spf_stats_plan(DIM, SPF_STATS_SUMS, &error), none, 20),
                  spf_mask_plan(&masks, DIM, 20, 0, 1, &error),
                  (SpfDerivation){.rule = SPF_DERIVE_FILL}, 0);
    const SpfProgramFindings findings = expect_padded(backend, derived, DIM);
    EXPECT(findings.constant_column == 400 && findings.damaged < 0 && findings.too_loud < 0);
}

/* The last item has floats on the scale of integers, and the one before it has a NaN. */
static void expect_derived_from_samples(SpfBackend *backend)
{
    const SpfDerivationRule rules[] = {SPF_DERIVE_NOISE, SPF_DERIVE_LEVEL, SPF_DERIVE_NORMAL};
    Derived derived[3];
    for (int i = 0; i < 3; i++) {
        const SpfMixOptions mix = {.gain = 1, .side_gain = i == 0, .end = SPF_OPEN_ENDED};
        const SpfPcm pcm = {i == 0 ? SPF_S16 : SPF_F32, 1, 0};
        SpfKernelError error;
        const SpfSpan span = recast(spf_moments_plan(true, &error), pcm, 20001 - 5000 * i);
        float *floats = (float *)span.input;
        for (int64_t t = 0; i > 0 && t < span.input_count; t++)
            floats[t] = (float)sin(0.07 * (double)t) * (i == 2 ? 9000 : 0.3f);
        if (i == 1)
            floats[77] = NAN;
        derive_on_cpu(&derived[i], span, spf_mix_plan(&mix, 1, &error),
                      (SpfDerivation){.rule = rules[i], .amount = 0.1}, i);
        derived[i].item.checks_scale = i > 0;
    }
    const SpfProgramFindings findings = expect_padded(backend, derived, 1);
    EXPECT(findings.constant_column < 0 && findings.damaged == 1 && findings.too_loud == 2);
}

void test_programs(void)
{
    SpfBackend *backend = open_backend("auto", SPF_CUDA_DEFAULT_MEMORY);
    expect_derived_from_rows(backend);
    expect_derived_from_samples(backend);
}
