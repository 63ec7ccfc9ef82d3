"""Everything on the CPU works in a child that was forked after any use of the package."""

import numpy as np
import pytest
from loading import AUGMENT, run_script
from support import SPEECH, make_data, needs, shell, write_ark

# in_child(f) runs f in a forked child and returns its result. A child that hangs is an error.
PRELUDE = f"""
        import os, pickle, signal, threading, warnings
        import numpy as np, speechfeat
        warnings.simplefilter("ignore", DeprecationWarning)
        SPEECH, AUGMENT = "{SPEECH[-1]}", "{AUGMENT}"

        def in_child(function):
            reading, writing = os.pipe()
            if not (child := os.fork()):
                signal.alarm(60)
                with open(writing, "wb") as pipe:
                    pickle.dump(function(), pipe)
                os._exit(0)
            os.close(writing)
            with open(reading, "rb") as pipe:
                result = pipe.read()
            assert os.waitpid(child, 0)[1] == 0
            return pickle.loads(result)

        def contents(batches):
            return [(batch.step, batch.keys, batch.features.tobytes()) for batch in batches]
"""
LINES = [AUGMENT, "fbank ! cmvn ! deltas", "audioamplify ! queue max-size-buffers=2 ! fbank ! cmvn"]


def test_a_fork_after_the_import_alone_is_fine(corpus):
    run_script("""
        import os, sys, warnings, speechfeat
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
        assert sum(len(batch.keys) for batch in speechfeat.Loader("corpus")) == 60
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.parametrize("line", LINES)
def test_a_loader_and_its_running_loop_go_on_in_both_processes(corpus, line):
    run_script(f"""{PRELUDE}
        loader = speechfeat.Loader("corpus", "{line}", max_frames=400, threads=3)
        expected = contents(loader)
        batches = iter(loader)
        first = next(batches)
        assert in_child(lambda: contents([first, *batches])) == expected
        assert in_child(lambda: contents(loader)) == expected
        assert in_child(lambda: in_child(lambda: contents(loader))) == expected
        assert contents([first, *batches]) == expected

        def next_epoch():
            loader.set_epoch(1)
            return contents(loader)
        assert in_child(next_epoch) == next_epoch() != expected
    """)


def test_functions_extractors_and_archives_go_on_in_both_processes():
    write_ark("a.ark", {f"k{n}": np.full((300, 20), n) for n in range(20)})
    run_script(f"""{PRELUDE}
        samples, rate = speechfeat.load(SPEECH)
        front, extractor = speechfeat.Pipeline(AUGMENT, threads=2), speechfeat.Extractor()
        matrices = speechfeat.read_ark("a.ark")
        front.batch([SPEECH] * 4), extractor.push(samples[:5000]), next(matrices)

        def use():
            arrays = [
                speechfeat.fbank(samples),
                speechfeat.load(SPEECH)[0],
                front(SPEECH, key="k"),
                front.batch([samples, samples[:9000]], rate, keys=["a", "b"])[0],
                extractor.push(samples[5000:]),
                *(matrix for _, matrix in matrices),
            ]
            return [array.tobytes() for array in arrays]
        theirs = in_child(use)
        assert theirs == use() and len(theirs) == 5 + 19
    """)


@needs("ffmpeg")
def test_gstreamers_decoders_work_in_a_child():
    shell(f"ffmpeg -v error -i {SPEECH[-1]} -c:a flac a.mka")
    make_data("data", [(f"k{n}", "s", "a.mka") for n in range(4)])
    run_script(f"""{PRELUDE}
        expected = contents(speechfeat.Loader("data"))
        assert in_child(lambda: contents(speechfeat.Loader("data"))) == expected
        samples, _ = in_child(lambda: speechfeat.load("a.mka"))
        assert np.array_equal(samples, speechfeat.load(SPEECH)[0])
    """)


def test_forks_while_other_threads_are_at_work(corpus):
    run_script(f"""{PRELUDE}
        front, done = speechfeat.Pipeline(AUGMENT, threads=2), threading.Event()
        loader = speechfeat.Loader("corpus", AUGMENT, max_frames=400, threads=2)
        short = speechfeat.load(SPEECH)[0][:2000]
        jobs = [
            lambda: contents(loader),
            lambda: front.batch([short] * 8, 16000, keys=list("abcdefgh"))[0].tobytes(),
            lambda: speechfeat.Pipeline("audioamplify ! fbank")(short, 16000, key="k").tobytes(),
        ]
        expected = [job() for job in jobs]

        def repeat(job):
            while not done.is_set():
                job()
        threads = [threading.Thread(target=repeat, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        for _ in range(int(os.environ.get("SPEECHFEAT_TEST_FORKS", 20))):
            assert in_child(lambda: [job() for job in jobs]) == expected
        done.set()
        for thread in threads:
            thread.join()
    """)


def test_a_fork_gets_in_between_the_items_of_a_long_batch():
    shell(f"sox '{SPEECH[0]}' tiny.ogg trim 0 0.05")
    run_script(f"""{PRELUDE}
        import threading, time
        front = speechfeat.Pipeline("fbank", threads=1)
        extractor, samples = speechfeat.Extractor("fbank"), np.ones(160000, np.int16)
        expected = speechfeat.load("tiny.ogg")[0].tobytes()

        def push():
            while True:
                extractor.push(samples)
        threading.Thread(target=push, daemon=True).start()
        batch = threading.Thread(target=front.batch, args=[["tiny.ogg"] * 40000], daemon=True)
        batch.start()
        for _ in range(5):
            time.sleep(0.2)
            assert in_child(lambda: speechfeat.load("tiny.ogg")[0].tobytes()) == expected
            assert in_child(lambda: extractor.push(samples).shape[1]) == 23
        os._exit(0)
    """)


def test_copies_draw_differently_without_a_key():
    run_script(f"""{PRELUDE}
        front = speechfeat.Pipeline(AUGMENT)
        def draw():
            return front(SPEECH).tobytes()
        assert len({{draw(), in_child(draw), in_child(draw), draw()}}) == 4
    """)


def test_a_card_is_refused_in_a_child_and_the_cpu_is_not():
    output = run_script(f"""{PRELUDE}
        samples = np.ones(800, np.int16)
        front = speechfeat.Pipeline("fbank", backend="cuda")
        front(samples, 16000)

        def refusal(use):
            try:
                use()
            except speechfeat.Error as error:
                return str(error)
        print(in_child(lambda: refusal(lambda: front(samples, 16000))))
        print(in_child(lambda: refusal(lambda: speechfeat.mfcc(samples, backend="cuda"))))
        assert in_child(lambda: speechfeat.fbank(samples).shape) == (3, 23)
    """)
    assert output.count("forked after a GPU was opened") == output.count("spawn") == 2


def test_a_fork_waits_for_a_thread_that_is_ending():
    """GLib locks its allocator in a destructor of the thread's. Here three others stand for it."""
    run_script(f"""{PRELUDE}
        import ctypes, time
        libc, began, ended = ctypes.CDLL(None), ctypes.c_int64(), ctypes.c_int64()

        def use_the_library():
            speechfeat.load(SPEECH)
            for destructor, argument in [
                (libc.time, ctypes.byref(began)),
                (libc.usleep, ctypes.c_void_p(200_000)),
                (libc.time, ctypes.byref(ended)),
            ]:
                key = ctypes.c_uint()
                assert libc.pthread_key_create(ctypes.byref(key), destructor) == 0
                assert libc.pthread_setspecific(key, argument) == 0

        threading.Thread(target=use_the_library).start()
        while not began.value:
            time.sleep(0.001)
        assert in_child(lambda: ended.value)
    """)
