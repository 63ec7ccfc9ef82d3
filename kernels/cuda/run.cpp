#include "kernels/cuda/run.h"

#include "kernels/cuda/round.h"

#include <deque>

namespace spf
{
namespace
{

/* One round uploads while one computes and one downloads. */
constexpr size_t DEPTH = 3;
/* Large enough that a copy runs at full speed, and small enough that a batch has several. */
constexpr size_t LARGEST_ROUND = 8 << 20;

class Run
{
  public:
    Run(Slots &shared_slots, Memory &shared_memory, SpfSpan *spans, size_t count)
        : slots(shared_slots), memory(shared_memory), cutter(spans, count),
          room(std::min(memory.working_share() / SLOTS, LARGEST_ROUND))
    {
    }

    /* After a failure the card may still be using the caller's memory. */
    ~Run()
    {
        for (const Round &round : flying) {
            cudaStreamSynchronize(round.slot->stream);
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
        if (!slot->start(error))
            return false;
        const int fft_size = cufft_size(pieces.front().span.plan);
        const Transform *transform = fft_size ? slot->transform(fft_size, error) : nullptr;
        if (fft_size && !transform)
            return false;

        Round round(std::move(pieces), slot, transform);
        if (!slot->reserve(memory, round.device_bytes(), round.pinned_bytes(), wanted, error))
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

} // namespace

bool run_spans(Slots &slots, Memory &memory, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    return Run(slots, memory, spans, count).complete(error);
}

} // namespace spf
