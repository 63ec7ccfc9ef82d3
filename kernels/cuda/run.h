/* The calls that wait for the card. SpfBackend.run() keeps several rounds in flight, and copes with
 * scarce memory. */
#pragma once

#include "kernels/cuda/program.h"
#include "kernels/cuda/slots.h"

namespace spf
{

/* The context must be current. Nothing is left running, even on failure. */
bool run_spans(Slots &slots, Memory &memory, SpfSpan *spans, size_t count, SpfKernelError *error);
/* Between device memory and the host. */
bool run_copy(Slots &slots, Memory &memory, void *to, const void *from, size_t bytes,
              cudaMemcpyKind kind, SpfKernelError *error);
/* The output is host memory. */
bool run_program(Slots &slots, Memory &memory, SpfProgram *program, float *output, size_t bytes,
                 SpfKernelError *error);

} // namespace spf
