#include "kernels/cuda/run.h"

#include "kernels/cuda/programs.h"
#include "kernels/cuda/round.h"
#include "kernels/cuda/watch.h"

#include <cstring>
#include <deque>

namespace spf
{
namespace
{

/* One round uploads while one computes and one downloads. */
constexpr size_t DEPTH = 3;
/* Large enough that a copy runs at full speed, and small enough that a batch has several. */
constexpr size_t LARGEST_ROUND = 8 << 20;

size_t usual_round(Memory &memory)
{
    return std::min(memory.working_share() / SLOTS, LARGEST_ROUND);
}

class Run
{
  public:
    Run(Slots &shared_slots, Memory &shared_memory, SpfSpan *spans, size_t count)
        : slots(shared_slots), memory(shared_memory), cutter(spans, count),
          room(usual_round(memory))
    {
    }

    /* After a failure the card may still be using the slots and the caller's device memory. */
    ~Run()
    {
        for (const Round &round : flying) {
            round.slot->wait();
            spare.push_back(round.slot);
        }
        give_back_slots();
    }

    bool complete(SpfKernelError *error)
    {
        while (!cutter.at_end()) {
            if ((cutter.needs_state() && !land_all(error)) || !find_slot(error))
                return false;
            if (!(prepare(error) ? submit(error) : make_room(error)))
                return false;
        }
        return land_all(error);
    }

  private:
    bool land_oldest(SpfKernelError *error)
    {
        const bool ok = flying.front().finish(error);
        spare.push_back(flying.front().slot);
        flying.pop_front();
        return ok;
    }

    bool land_all(SpfKernelError *error)
    {
        while (!flying.empty())
            if (!land_oldest(error))
                return false;
        return true;
    }

    void give_back_slots()
    {
        for (Slot *slot : spare)
            slots.give_back(slot);
        spare.clear();
    }

    /* Gets a spare slot, if need be by waiting for the oldest round. */
    bool find_slot(SpfKernelError *error)
    {
        if (!spare.empty())
            return true;
        Slot *slot = flying.empty()          ? slots.take()
                     : flying.size() < DEPTH ? slots.try_take()
                                             : nullptr;
        if (!slot)
            return land_oldest(error);
        spare.push_back(slot);
        return true;
    }

    /* Moves a spare slot to a new round, if it can get the memory. */
    bool prepare(SpfKernelError *error)
    {
        /* If the neighbouring inputs that outputs need filled most of a round, they would be
         * uploaded again for every few outputs. */
        const size_t wanted = shrunk ? room : std::max(room, 2 * cutter.least_room());
        std::vector<Piece> pieces = cutter.peek(wanted);
        Slot *slot = spare.back();
        slot->lacked_memory = false;
        if (!slot->start(error))
            return false;
        const int fft_size = cufft_size(pieces.front().span.plan);
        const auto transform = fft_size ? slots.transforms.get(fft_size, error) : nullptr;
        if (fft_size && !transform)
            return false;

        Round round(std::move(pieces), slot, transform);
        const size_t scratch = transform ? transform->scratch_bytes() : 0;
        if (!slot->reserve(memory, round.device_bytes(), round.pinned_bytes(), wanted, scratch,
                           error))
            return false;
        flying.push_back(std::move(round));
        spare.pop_back();
        return true;
    }

    bool submit(SpfKernelError *error)
    {
        cutter.advance(flying.back().pieces);
        return flying.back().submit(error);
    }

    /* First claims the memory of all other slots, and then halves the rounds. When nothing is left
     * to try, the error is that of prepare(). */
    bool make_room(SpfKernelError *error)
    {
        if (!spare.back()->lacked_memory)
            return false;
        if (!alone) {
            if (!land_all(error))
                return false;
            give_back_slots();
            spare.push_back(slots.take_alone(memory));
            alone = true;
            return true;
        }
        if (shrunk && room < cutter.least_room())
            return false;
        room /= 2;
        shrunk = true;
        return true;
    }

    Slots &slots;
    Memory &memory;
    Cutter cutter;
    size_t room;
    bool alone = false, shrunk = false;
    std::deque<Round> flying;
    std::vector<Slot *> spare;
};

/* Through the slot's pinned buffer, because a copy from pageable memory spins. */
bool copy_in_steps(Slot *slot, Memory &memory, char *to, const char *from, size_t bytes,
                   cudaMemcpyKind kind, SpfKernelError *error)
{
    const bool up = kind == cudaMemcpyHostToDevice;
    const size_t step = usual_round(memory);
    if (!slot->reserve(memory, 0, std::min(bytes, step), step, 0, error))
        return false;
    for (size_t done = 0; done < bytes; done += step) {
        const size_t size = std::min(bytes - done, step);
        if (up)
            memcpy(slot->pinned, from + done, size);
        const cudaError_t status =
            cudaMemcpyAsync(up ? to + done : slot->pinned, up ? slot->pinned : from + done, size,
                            kind, slot->stream);
        if (!check(status, "start a copy", error) || !check(slot->wait(), "copy", error))
            return false;
        if (!up)
            memcpy(to + done, slot->pinned, size);
    }
    return true;
}

} // namespace

bool run_spans(Slots &slots, Memory &memory, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    return Run(slots, memory, spans, count).complete(error);
}

/* On a slot, because a thread's default stream waits for the legacy one, which is PyTorch's. */
bool run_copy(Slots &slots, Memory &memory, void *to, const void *from, size_t bytes,
              cudaMemcpyKind kind, SpfKernelError *error)
{
    Slot *slot = slots.take();
    const bool ok = slot->start(error) &&
                    copy_in_steps(slot, memory, (char *)to, (const char *)from, bytes, kind, error);
    slots.give_back(slot);
    return ok;
}

bool run_program(Slots &slots, Memory &memory, SpfProgram *program, float *output, size_t bytes,
                 SpfKernelError *error)
{
    const size_t size = bytes + program_workspace_size(program);
    Slot *slot = slots.take();
    bool ok = slot->start(error) && slot->reserve(memory, size, bytes, 0, 0, error);
    if (ok) {
        SpfProgramTarget target = {};
        target.output = (float *)slot->device;
        target.workspace = slot->device + bytes;
        target.stream = slot->stream;
        mark_used(slot->device, size);
        ok = enqueue_program(program, &target, error) &&
             check(cudaMemcpyAsync(slot->pinned, slot->device, bytes, cudaMemcpyDeviceToHost,
                                   slot->stream),
                   "start a copy", error);
        const cudaError_t status = slot->wait();
        ok = ok && check(status, "run a kernel", error);
    }
    if (ok)
        memcpy(output, slot->pinned, bytes);
    slots.give_back(slot);
    return ok;
}

} // namespace spf
