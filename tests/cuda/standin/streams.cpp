/* Streams, whose work waits until something waits for it; events; and graph capture. */
#include "tests/cuda/standin/machine.h"

#include <deque>
#include <map>
#include <utility>

struct StandinStream {
    StandinCard *card;
    bool blocking; /* it takes turns with the legacy stream */
    bool destroyed = false;
    std::deque<std::function<void()>> queue;
    long done = 0;
};

namespace
{

/* The work that a stream has been given so far. */
struct Mark {
    StandinStream *stream;
    long count;
};

} // namespace

struct StandinEvent {
    StandinCard *card;
    bool sleeps;
    std::vector<Mark> marks;
};

namespace standin
{
namespace
{

/* Streams are never freed, so that their work outlives them and a stale handle is noticed. */
auto &streams = *new std::deque<StandinStream>;
auto &legacy_streams = *new std::map<StandinCard *, StandinStream *>;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

StandinStream *make_stream(bool blocking)
{
    streams.push_back({&current_card(), blocking});
    return &streams.back();
}

StandinStream &legacy_stream()
{
    StandinStream *&stream = legacy_streams[&current_card()];
    if (!stream)
        stream = make_stream(false);
    return *stream;
}

StandinStream &resolve(cudaStream_t stream)
{
    if (!stream || stream == cudaStreamLegacy)
        return legacy_stream();
    require(!stream->destroyed, "the stream has been destroyed");
    require(stream->card == &current_card(), "the stream belongs to another card");
    return *stream;
}

Mark mark_of(StandinStream &stream)
{
    return {&stream, stream.done + (long)stream.queue.size()};
}

/* Of this card's streams that have work. */
std::vector<Mark> all_marks()
{
    std::vector<Mark> marks;
    for (StandinStream &stream : streams)
        if (stream.card == &current_card() && !stream.queue.empty())
            marks.push_back(mark_of(stream));
    return marks;
}

void run_to(const std::vector<Mark> &marks)
{
    for (const auto &[stream, count] : marks)
        while (stream->done < count) {
            const std::function<void()> work = std::move(stream->queue.front());
            stream->queue.pop_front();
            stream->done++;
            stream->card->counts.busy_streams -= stream->queue.empty();
            work();
        }
}

cudaError_t wait_for(const std::vector<Mark> &marks, bool sleeps)
{
    current_card().counts.waits++;
    current_card().counts.spins += !sleeps;
    expose_memory(true);
    run_to(marks);
    expose_memory(false);
    return card_status();
}

/* What new work on a stream has to follow without being told to. */
std::vector<Mark> implied_by(StandinStream &stream)
{
    std::vector<Mark> marks;
    StandinStream &legacy = legacy_stream();
    for (const Mark &mark : all_marks())
        if (&stream == &legacy ? mark.stream->blocking : stream.blocking && mark.stream == &legacy)
            marks.push_back(mark);
    return marks;
}

void append(StandinStream &stream, const std::vector<Mark> &after, std::function<void()> work)
{
    StandinCounts &counts = stream.card->counts;
    counts.busy_streams += stream.queue.empty();
    counts.peak_busy_streams = std::max(counts.peak_busy_streams, counts.busy_streams);
    stream.queue.push_back([after, work = std::move(work)] {
        run_to(after);
        if (!current_card().ruined)
            work();
    });
}

/* No mode excuses a call that covers all streams of a card. */
bool breaks_capture(StandinCard &card)
{
    if (card.capture == Capture::NONE)
        return false;
    card.capture = Capture::BROKEN;
    return true;
}

} // namespace

cudaError_t card_status()
{
    return current_card().ruined ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t unsafe_call()
{
    bool banned = false;
    if (capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        for (StandinCard &card : cards())
            banned |= breaks_capture(card);
    return banned ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

void enqueue(cudaStream_t stream, std::function<void()> work)
{
    StandinStream &target = resolve(stream);
    require(&target != target.card->captured, "work would go into the program's graph");
    append(target, implied_by(target), std::move(work));
}

} // namespace standin

using namespace standin;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    std::swap(*mode, capture_mode);
    return CUDA_SUCCESS;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status)
{
    const Hold hold(lock);
    const bool captured = &resolve(stream) == current_card().captured;
    *status = captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    const Hold hold(lock);
    *stream = make_stream(flags != cudaStreamNonBlocking);
    return card_status();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    const Hold hold(lock);
    resolve(stream).destroyed = true;
    return card_status();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const Hold hold(lock);
    const cudaError_t status = unsafe_call();
    return status != cudaSuccess ? status : wait_for({mark_of(resolve(stream))}, false);
}

CUresult cuCtxSynchronize()
{
    const Hold hold(lock);
    if (breaks_capture(current_card()))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    current_card().counts.card_waits++;
    return (CUresult)wait_for(all_marks(), false);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    const Hold hold(lock);
    if (card_status() == cudaSuccess)
        *event = new StandinEvent{&current_card(), (flags & cudaEventBlockingSync) != 0, {}};
    return card_status();
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    const Hold hold(lock);
    delete event;
    return card_status();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    const Hold hold(lock);
    StandinStream &target = resolve(stream);
    require(event->card == target.card, "the event belongs to another card");
    event->marks = implied_by(target);
    event->marks.push_back(mark_of(target));
    return card_status();
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    const Hold hold(lock);
    require(context == &current_card() && event->card == context,
            "the event belongs to another card");
    if (breaks_capture(*context))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    event->marks = all_marks();
    return (CUresult)card_status();
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    const Hold hold(lock);
    cudaError_t status = unsafe_call();
    if (status == cudaSuccess)
        status = card_status();
    for (const Mark &mark : event->marks)
        if (status == cudaSuccess && mark.stream->done < mark.count)
            status = cudaErrorNotReady;
    return status;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    const Hold hold(lock);
    require(event->card == &current_card(), "the event belongs to another card");
    const cudaError_t status = unsafe_call();
    return status != cudaSuccess ? status : wait_for(event->marks, event->sleeps);
}
