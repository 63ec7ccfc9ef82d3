/* checksharing TEST: the back end beside a program that uses the same card, as PyTorch does. */
#include "tests/cuda/pretend.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void call_for_card(const char *name)
{
    ((void (*)(int))standin_function(name))(0);
}

static bool end_capture(void)
{
    return ((int (*)(int))standin_function("standin_end_capture"))(0);
}

static void read_later(void *stream, void *host, const void *memory, size_t bytes)
{
    typedef void Read(int card, void *stream, void *host, const void *memory, size_t bytes);
    ((Read *)standin_function("standin_read"))(0, stream, host, memory, bytes);
}

/* NULL if there is no room. It begins with `value`. */
static void *lend(SpfBackend *backend, size_t bytes, int value)
{
    void *block;
    SpfKernelError error;
    EXPECT_OK(spf_cuda_lend(backend, bytes, &block, &error));
    if (block)
        EXPECT_OK(spf_cuda_upload(backend, block, &value, sizeof(value), &error));
    return block;
}

static void test_legacy_stream(void)
{
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    SpfSpan large = long_gain();
    SpfKernelError error;
    int seen = 0;
    read_later(NULL, &seen, lend(backend, sizeof(seen), 7), sizeof(seen));

    const size_t bytes = input_bytes(&large);
    void *memory = backend->allocate(backend, bytes), *copy = malloc(bytes);
    EXPECT_OK(spf_cuda_upload(backend, memory, large.input, bytes, &error));
    EXPECT_OK(backend->download(backend, copy, memory, bytes, &error));
    EXPECT(!memcmp(copy, large.input, bytes));
    expect_good_run(backend, large);
    EXPECT(seen == 0);
    call_for_card("standin_finish");
    EXPECT(seen == 7);
    free(copy);
    free_case(&large);
}

/* Work that grows makes no call that may wait for the program's, and no wait takes a core. */
static void test_waits(void)
{
    SpfBackend *backend = open_backend("auto", 32 * MIB);
    SpfSpan span = typical_case(SPF_KERNEL_GAIN);
    SpfKernelError error;
    int value;
    for (int64_t units = 1000; units <= 1000000; units *= 10) {
        span = resized(span, units);
        expect_good_run(backend, span);
    }
    EXPECT_OK(backend->download(backend, &value, lend(backend, 4, 5), sizeof(value), &error));
    EXPECT(value == 5 && !counts(0).card_waits && !counts(0).spins);
    free_case(&span);
}

static void test_capture(void)
{
    call_for_card("standin_begin_capture");
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    SpfSpan large = long_gain(), audio = fbank_of_size(1024);
    SpfKernelError error;
    expect_good_run(backend, large);
    EXPECT_OK(spf_cuda_prepare(backend, audio.plan, &error));
    expect_good_run(backend, audio);
    backend->release(backend, backend->allocate(backend, MIB));
    backend->release(backend, lend(backend, 2 * MIB, 1));
    EXPECT_OK(spf_cuda_recall(backend, false, &error));
    EXPECT(end_capture());

    /* The only call that a capture cannot bear says so, and loses nothing. */
    call_for_card("standin_begin_capture");
    EXPECT(!spf_cuda_recall(backend, true, &error) && !end_capture());
    EXPECT_TEXT(error.message, "graph is being captured");
    EXPECT(!lend(backend, 11 * MIB, 2));
    EXPECT_OK(spf_cuda_recall(backend, true, &error));
    call_for_card("standin_begin_capture");
    EXPECT(lend(backend, 11 * MIB, 2) && end_capture());
    free_case(&large);
    free_case(&audio);
}

/* There is room for one batch, which the legacy stream, a non-blocking one or a destroyed one has
 * yet to read when the next is wanted. */
static void test_readers(void)
{
    SpfBackend *backend = open_backend("auto", 8 * MIB);
    SpfKernelError error;
    void *(*new_stream)(int) = standin_function("standin_stream_new");
    void (*destroy)(int, void *) = standin_function("standin_stream_destroy");
    void *streams[] = {NULL, new_stream(0), new_stream(0)};
    void *block = lend(backend, 3 * MIB, 1);
    const long mallocs = counts(0).mallocs;
    for (int i = 0; i < 3; i++) {
        int seen = 0;
        read_later(streams[i], &seen, block, sizeof(seen));
        if (i == 2)
            destroy(0, streams[i]);
        backend->release(backend, block);
        EXPECT(!lend(backend, 3 * MIB, -1));
        EXPECT_OK(spf_cuda_recall(backend, true, &error));
        EXPECT(lend(backend, 3 * MIB, i + 2) == block);
        call_for_card("standin_finish");
        EXPECT(seen == i + 1);
    }
    EXPECT(counts(0).mallocs == mallocs);
}

static void test_readers_old_driver(void)
{
    pretend_missing("context-events");
    test_readers();
}

/* While there is room, nothing waits for a reader, and its block is not used. */
static void test_slow_reader(void)
{
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    SpfKernelError error;
    int seen = 0;
    void *first = lend(backend, 3 * MIB, 1);
    read_later(NULL, &seen, first, sizeof(seen));
    backend->release(backend, first);
    EXPECT_OK(spf_cuda_recall(backend, false, &error));
    EXPECT(lend(backend, 3 * MIB, 2) != first && seen == 0);
    call_for_card("standin_finish");
    EXPECT(lend(backend, 3 * MIB, 3) == first && seen == 1);
}

/* Batches get their room after work and buffers have taken all that they can, and work goes on. */
static void expect_room_for_batches(size_t cap, size_t least_for_buffers, size_t room)
{
    SpfBackend *backend = open_backend("auto", cap);
    SpfSpan large = long_gain();
    size_t buffers = 0;
    spf_cuda_expect_batches(backend, 1);
    expect_good_run(backend, large);
    while (backend->allocate(backend, 100000))
        buffers += 100000;
    EXPECT(buffers >= least_for_buffers);
    EXPECT(lend(backend, room / 2, 1) && lend(backend, room / 2, 2) && !lend(backend, MIB, 3));
    expect_good_run(backend, large);
    EXPECT(counts(0).peak_memory <= cap);
    free_case(&large);
}

static void test_room(void)
{
    expect_room_for_batches(64 * MIB, 11 * MIB, 48 * MIB);
}

static void test_room_on_a_small_card(void)
{
    pretend("24");
    expect_room_for_batches(64 * MIB, 0, 20 * MIB);
}

/* Two batches of half the room fit, whatever an earlier loader has left behind. */
static void test_room_after_a_large_batch(void)
{
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    SpfKernelError error;
    backend->release(backend, lend(backend, 7 * MIB, 1));
    EXPECT_OK(spf_cuda_recall(backend, true, &error));
    call_for_card("standin_finish");
    EXPECT(lend(backend, 6 * MIB, 2) && lend(backend, 6 * MIB, 3));
}

/* A crash is not called a lack of memory, whichever call meets it next. */
static void test_crash(void)
{
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    SpfSpan small = resized(typical_case(SPF_KERNEL_GAIN), 100), audio = fbank_of_size(1024);
    SpfKernelError error;
    void *block;
    EXPECT_OK(spf_cuda_prepare(backend, audio.plan, &error));
    fail_from_now("kernel:1");
    expect_failed_run(backend, small, "a kernel crashed");
    fail_from_now("");
    expect_failed_run(backend, small, "lost to the whole process");
    open_backend("auto", CAP);
    small = resized(small, 2000000);
    expect_failed_run(backend, small, "allocate device memory: a kernel crashed");
    EXPECT(!spf_cuda_lend(backend, MIB, &block, &error));
    EXPECT_TEXT(error.message, "a kernel crashed");
    free_case(&small);
    free_case(&audio);
}

static void expect_fork_named(void)
{
    int status;
    if (fork() == 0) {
        expect_refusal("auto", CAP, "does not survive a fork");
        _exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}

static void test_fork(void)
{
    SpfCudaInfo info;
    ((void (*)(void))standin_function("standin_start"))();
    expect_fork_named();
    spf_cuda_info(&info);
    expect_fork_named();
}

int main(int argc, char **argv)
{
    static const Test tests[] = {
        {"legacy-stream", test_legacy_stream},
        {"waits", test_waits},
        {"capture", test_capture},
        {"readers", test_readers},
        {"readers-old-driver", test_readers_old_driver},
        {"slow-reader", test_slow_reader},
        {"room", test_room},
        {"room-on-a-small-card", test_room_on_a_small_card},
        {"room-after-a-large-batch", test_room_after_a_large_batch},
        {"crash", test_crash},
        {"fork", test_fork},
    };
    return run_named_test(tests, COUNT_OF(tests), argc, argv);
}
