/* Makes and runs the programs of one card. */
#pragma once

#include "kernels/cuda/fft.h"
#include "kernels/cuda/plancache.h"
#include "kernels/cuda/program.h"
#include "kernels/cuda/staging.h"

namespace spf
{

/* What they share. */
struct Programs {
    Programs(const Context &card, Transforms &shared) : context(card), transforms(shared)
    {
    }

    const Context &context;
    Transforms &transforms;
    int card_index = -1;
    Staging staging;
    PlanCache plans;
};

/* These are as in SpfProgramFunctions. */
int locate_memory(Programs &programs, const void *memory);
SpfProgram *make_program(Programs &programs, const SpfProgramSource &source, SpfKernelError *error);
const SpfProgramCopy *program_copies(const SpfProgram *program, size_t *count);
size_t program_workspace_size(const SpfProgram *program);
bool enqueue_program(SpfProgram *program, const SpfProgramTarget *target, SpfKernelError *error);
bool poll_program(SpfProgram *program, bool wait, bool *done, SpfProgramFindings *findings,
                  SpfKernelError *error);
void free_program(SpfProgram *program);

} // namespace spf
