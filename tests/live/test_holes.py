"""Lost time: gaps=close and gaps=fill, the times of the rows, and the manifest's holes."""

import json
from pathlib import Path

import numpy as np
import pytest
from livesupport import RAW, RECIPE, offline, speech
from scripts import MS, OUT, SAMPLE, WRITER, data, holes_in, key, listed, perform, play, steady
from support import launch, needs, read_ark, shell, write_wav

LENGTH = 64000
# In samples. They begin and end within frames, and two lie within the look-ahead of deltas.
HOLES = [(8050, 12000), (12400, 13210), (30000, 46001)]
LINES = [
    "fbank",
    "fbank snip-edges=false",
    RECIPE,
    "mfcc ! splice stride=3",
    "fbank add-pitch=true",
]
each_mark = pytest.mark.parametrize("mark", ["gap", "gaps", "jump", "discont"])


def audio():
    return speech()[:LENGTH]


def heard(holes=HOLES):
    mask = np.ones(LENGTH, bool)
    for start, end in holes:
        mask[start:end] = False
    return mask


def call(holes=HOLES, mark="gap", size=320):
    """A script that leaves the holes out, and tells of them in one way."""
    script, position = [], 0
    for start, end in [*holes, (LENGTH, LENGTH)]:
        buffers = steady(position, start, size)
        if buffers and position and mark == "discont":
            buffers[0] = buffers[0][:-1] + "1"
        script += buffers
        step = {"gap": LENGTH, "gaps": 320}.get(mark)
        for first in range(start, end, step) if step else []:
            script.append(f"gap {first * SAMPLE} {min(step, end - first) * SAMPLE}")
        position = end
    return script


def filling(line):
    return line.replace(" ", " gaps=fill ", 1) if " " in line else f"{line} gaps=fill"


def expected_list(holes=HOLES, filled=False, hop=160):
    def row(sample):
        return int(-(-sample // hop))

    places = [start if filled else heard(holes)[:start].sum() for start, _ in holes]
    return [
        (row(at), row(end) - row(at) if filled else 0, start / 16000, (end - start) / 16000, filled)
        for at, (start, end) in zip(places, holes, strict=True)
    ]


@each_mark
@pytest.mark.parametrize("line", LINES)
def test_filled_holes_give_the_bytes_of_a_recording_with_zeros(line, mark):
    played = play(filling(line), audio(), call(mark=mark), WRITER, live="pitch" not in line)
    hop = 480 if "stride" in line else 160
    assert listed() == expected_list(filled=True, hop=hop)
    expected = offline(audio() * heard(), line)
    assert played.data == expected.tobytes() and not played.gaps and not played.warnings
    np.testing.assert_array_equal(played.times(), np.arange(len(expected)) * hop * SAMPLE)
    assert [discont for *_, discont in played.buffers].count(1) == 1


@each_mark
@pytest.mark.parametrize("line", LINES)
def test_closed_holes_leave_each_row_the_time_of_its_first_sample(line, mark):
    played = play(line, audio(), call(mark=mark), WRITER, live="pitch" not in line)
    hop = 480 if "stride" in line else 160
    assert listed() == expected_list(hop=hop)
    assert holes_in()["closed_seconds"] == (~heard()).sum() / 16000
    expected = offline(audio()[heard()], line)
    assert played.data == expected.tobytes() and not played.warnings
    times = np.flatnonzero(heard())[::hop][: len(expected)] * SAMPLE
    np.testing.assert_array_equal(played.times(), times)
    rows = np.cumsum([0] + [count for _, _, count, _ in played.buffers])
    marked = [row for row, buffer in zip(rows, played.buffers, strict=False) if buffer[3]]
    assert marked == [0] + [hole[0] for hole in listed()]


@pytest.mark.parametrize(
    "line", ["fbank ! cmvn", "fbank subtract-mean=true ! spec-augment", "fbank ! queue ! deltas"]
)
def test_rows_that_wait_for_the_end_keep_their_times(line):
    played = play(line, audio(), call(size=5000), WRITER, live=False)
    assert listed() == expected_list()
    assert played.data == offline(audio()[heard()], line).tobytes()
    np.testing.assert_array_equal(played.times(), np.flatnonzero(heard())[:-399:160] * SAMPLE)


@pytest.mark.parametrize("before", ["", "volume-augment probability=0 ! "])
@pytest.mark.parametrize("filled", [False, True])
def test_gaps_before_the_first_audio_and_before_the_end(before, filled):
    holes = [(0, 4000), (32000, LENGTH)]
    line = before + ("fbank gaps=fill" if filled else "fbank")
    played = play(line, audio(), call(holes, "gaps"), WRITER)
    assert list(read_ark("out.ark")) == ["stream"]
    if filled:
        assert listed() == [(0, 25, 0, 0.25, True), (200, 198, 2, 2, True)]
    else:
        assert listed() == [(0, 0, 0, 0.25, False), (173, 0, 2, 2, False)]
    kept = audio() * heard(holes) if filled else audio()[heard(holes)]
    assert played.data == offline(kept, "fbank").tobytes()
    assert played.times()[0] == (0 if filled else 250 * MS)


@pytest.mark.parametrize("line", ["fbank gaps=fill", "waveform ! fbank gaps=fill"])
def test_a_gap_gives_its_frames_at_once(line):
    script = [*steady(0, 16000), f"gap {1000 * MS} {4000 * MS}", "say now"]
    assert play(line, audio(), script).units_before("now") == 498


def test_a_stream_of_nothing_but_gaps_is_silence():
    played = play("fbank gaps=fill", [], [f"gap {i * 20 * MS} {20 * MS}" for i in range(50)])
    assert played.data == offline(np.zeros(16000, "<i2"), "fbank").tobytes()


@pytest.mark.parametrize("filler", [None, 0, 1, 2])
@pytest.mark.parametrize("mark", ["gap", "jump"])
def test_each_hole_is_told_once_whichever_element_fills_it(filler, mark):
    line = ["volume-augment", "waveform ! queue", "fbank ! deltas ! splice"]
    plain = " ! ".join(line)
    if filler is not None:
        line[filler] = filling(line[filler])
    played = play(" ! ".join(line), audio(), call(mark=mark), WRITER)
    assert len(played.events("hole")) == len(HOLES)
    assert listed() == expected_list(filled=filler is not None)
    kept = audio()[heard()] if filler is None else audio() * heard()
    assert played.data == offline(kept, plain).tobytes()


@pytest.mark.parametrize("filled", [False, True])
def test_a_resampler_between_two_of_ours_doubles_no_hole(filled):
    line = "volume-augment ! audioresample ! audio/x-raw,rate=8000 ! fbank sample-frequency=8000"
    played = play(line + " gaps=fill" * filled, audio(), call(), WRITER + " finish=eos")
    np.testing.assert_allclose(
        np.array(listed(), float)[:, 2:], np.array(expected_list(filled=filled))[:, 2:], atol=0.01
    )
    assert abs(played.times()[-1] - 3970 * MS) <= 10 * MS


def test_what_is_dropped_between_two_of_ours_is_a_hole_too():
    script = [*steady(0, 8000), "set v drop true", *steady(8000, 16000), "set v drop false"]
    script += [*steady(16000, 32000), f"gap {2000 * MS} {1000 * MS}", *steady(48000, LENGTH)]
    played = play("waveform ! valve name=v ! fbank gaps=fill", audio(), script, WRITER)
    holes = [(8000, 16000), (32000, 48000)]
    assert listed() == expected_list(holes, True)
    assert played.data == offline(audio() * heard(holes), "fbank").tobytes()


def test_a_branch_that_joins_late_counts_from_its_own_first_row():
    script = [*steady(0, 16000), "set v drop false", *steady(16000, 32000), *steady(48000, LENGTH)]
    play("fbank ! valve name=v drop=true", audio(), script, WRITER)
    # The two frames across the hole come after its event.
    assert listed() == [(100, 0, 2, 1, False)]


@pytest.mark.parametrize("filler", [None, 0, 1])
@pytest.mark.parametrize(("kind", "factor"), [("tempo", 2), ("tempo", 0.5), ("speed", 1.25)])
def test_holes_keep_their_place_across_a_change_of_tempo(kind, factor, filler):
    line = [f"{kind}-augment factor={factor}", "fbank"]
    plain = " ! ".join(line)
    if filler is not None:
        line[filler] = filling(line[filler])
    played = play(" ! ".join(line), audio(), call(), WRITER)
    assert listed() == expected_list(filled=filler is not None, hop=160 * factor)
    if filler is None:
        times = np.flatnonzero(heard())[:: int(160 * factor)] * SAMPLE / factor
        np.testing.assert_allclose(played.times(), times[: len(played.times())], rtol=0, atol=100)
        gaps = [(start * SAMPLE / factor, (end - start) * SAMPLE / factor) for start, end in HOLES]
        np.testing.assert_allclose(played.gaps, gaps, rtol=0, atol=SAMPLE)
    else:
        whole = offline(audio() * heard(), plain)
        np.testing.assert_array_equal(played.times(), np.arange(len(whole)) * 10 * MS)
        assert filler == 1 or played.data == whole.tobytes()


def test_a_last_hole_is_filled_behind_a_change_of_tempo():
    script = [*steady(0, 16001), f"gap {16001 * SAMPLE} {3000 * MS}"]
    played = play("tempo-augment factor=3 ! waveform gaps=fill", audio(), script)
    assert len(played.values) == 5334 + 16000 and not played.warnings


def test_each_variant_has_the_holes_and_follows_the_one_before():
    line = "speed-augment factors=0.5,2 expand=true ! fbank"
    played = play(line, audio(), call(), WRITER, live=False)
    entries = json.loads(Path("out.json").read_text())["holes"]
    assert [entry["key"] for entry in entries] == ["sp0.5-stream", "sp2.0-stream"]
    for entry, hop in zip(entries, [80, 320], strict=True):
        assert [tuple(hole.values()) for hole in entry["list"]] == expected_list(hop=hop)
    assert played.numbers("segment") == [(0, 0), (0, 8000 * MS)]


@pytest.mark.parametrize("filled", [False, True])
def test_a_crop_keeps_the_holes_of_its_window(filled):
    holes = [(i, i + 1600) for i in range(3200, LENGTH - 1600, 8000)]
    line = "crop-augment duration=1 seed=1" + " gaps=fill" * filled + " ! fbank"
    played = play(line, audio(), call(holes), WRITER, live=False)
    first = round(float(played.events("utterance")[0]["crop-start"]) * 16000)
    window = (np.arange(LENGTH) if filled else np.flatnonzero(heard(holes)))[first:][:16000]
    inside = [(start, end) for start, end in holes if end > window[0] and start <= window[-1]]
    assert first > 8000 and len(inside) >= 2
    assert [(row, time) for row, _, time, *_ in listed()] == [
        (min(-(-(window < start).sum() // 160), 98), start / 16000) for start, _ in inside
    ]


def test_holes_lie_among_the_voiced_rows():
    line = "mfcc ! energy-vad vad-energy-threshold=10.5 ! select-voiced"
    play(line, audio(), call(), WRITER, live=False)
    holes, voiced = listed(), {row.tobytes() for row in read_ark("out.ark")["stream"]}
    kept = [row.tobytes() in voiced for row in offline(audio()[heard()], "mfcc")]
    assert 0.2 < np.mean(kept) < 0.9
    assert holes == [(sum(kept[:row]), *rest) for row, *rest in expected_list()]


def timed(times, discont=()):
    return [data(320 * i, 320, int(time), i in discont) for i, time in enumerate(times)]


GRID = np.arange(200) * 20 * MS + 1000 * MS
JITTER = np.random.default_rng(0).integers(-19 * MS, 19 * MS, 200)
LATER = np.arange(200) >= 100
HARMLESS = {
    "jitter": timed(GRID + JITTER),
    "marked jitter": timed(GRID + JITTER, range(20, 200, 7)),
    "a fast clock": timed(GRID * 1.02),
    "a slow clock": timed(GRID * 0.98),
    "drift and jitter": timed(GRID * 1.015 + JITTER // 2),
    "one late time": timed(GRID + 30 * MS * (np.arange(200) == 100)),
    "rounded times": timed(GRID + np.arange(200) % 2 * 20_000, [1]),
    "overlap": timed(GRID - 100 * MS * LATER, [100]),
    "a clock reset": timed(GRID - 3000 * MS * LATER),
    "a stray old time": timed(np.where(np.arange(200) == 100, 0, GRID)),
    "one time for all": timed([5 * MS] * 200, [3]),
    "no times": timed([-1] * 200, [3]),
    "an absurd time": timed(np.where(np.arange(200) == 100, 2**63 - 5, GRID)),
    "a gap over old audio": [*timed(GRID)[:9], f"gap {1000 * MS} {180 * MS}", *timed(GRID)[9:]],
    "empty gaps": [*timed(GRID)[:9], f"gap {9000 * MS} 0", f"gap {1180 * MS} -1", *timed(GRID)[9:]],
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_no_loss_adds_no_samples_and_no_holes(name):
    line = "waveform gaps=fill ! volume-augment gaps=fill probability=0 ! fbank gaps=fill"
    played = play(line, audio(), HARMLESS[name], WRITER)
    assert "holes" not in json.loads(Path("out.json").read_text())
    assert played.data == offline(audio(), "fbank").tobytes()


@pytest.mark.parametrize(
    ("times", "gaps"),
    [
        (GRID + JITTER, [(3005, 500)]),
        (GRID, [(2990, 510)]),
        (GRID, [(3000, 300), (3000, 300), (3290, 210)]),
        (GRID, [(3200, 100)]),
        (GRID, [(3000, -1e-6)]),
        ([-1] * 200, [(2000, 500)]),
    ],
)
def test_untidy_gaps_are_filled_once(times, gaps):
    script = timed(np.where(np.array(times) < 0, -1, times + 500 * MS * LATER))
    script[100:100] = [f"gap {time * MS} {round(duration * MS)}" for time, duration in gaps]
    played = play("waveform gaps=fill", audio(), script)
    np.testing.assert_array_equal(played.values * 32768, np.insert(audio(), [32000] * 8000, 0))


def test_one_marked_packet_is_a_hole():
    holes = [(3200, 3520), (3840, 3841)]
    play("fbank gaps=fill", audio(), call(holes, "discont"), WRITER)
    assert listed() == expected_list(holes, True)


@pytest.mark.parametrize("filled", [False, True])
def test_suppressed_packets_are_holes_though_nothing_marks_them(filled):
    holes = [(3200, 3520), (3840, 4480), (4800, 5120)]
    played = play("fbank" + " gaps=fill" * filled, audio(), call(holes, "jump"), WRITER)
    assert listed() == expected_list(holes, filled) and played.times()[-1] == 3970 * MS


def test_a_drifting_clock_does_not_change_the_length_of_a_hole():
    played = play("waveform gaps=fill", audio(), timed(GRID * 1.001 + 500 * MS * LATER))
    np.testing.assert_array_equal(played.values * 32768, np.insert(audio(), [32000] * 8000, 0))


def test_the_rounding_of_many_holes_does_not_add_up():
    script = [data(441 * i, 441, i * 15 * MS, True) for i in range(101)]
    caps = RAW.replace("16000", "44100")
    played = play("volume-augment gaps=fill", audio(), script, caps=caps)
    assert len(played.values) == 44100 * 1.51


@pytest.mark.parametrize("wild", [601_000 * MS, 10**15, 10**18])
@pytest.mark.parametrize("mark", ["gap", "jump"])
def test_a_wild_jump_is_closed_with_a_warning(wild, mark):
    script = steady(0, 32000) + [f"gap {2000 * MS} {wild}"] * (mark == "gap")
    played = play("fbank gaps=fill", audio(), script + steady(32000, LENGTH, shift=wild), WRITER)
    (warning,) = played.warnings
    assert "longer than 10 minutes" in warning
    assert listed() == [(200, 0, 2, wild / 1e9, False)]
    assert played.data == offline(audio(), "fbank").tobytes()
    assert played.times()[200] == 2000 * MS + wild


def test_the_longest_fill_comes_in_small_buffers():
    played = play("fbank gaps=fill num-mel-bins=3", [], [f"gap 0 {600_000 * MS}"])
    counts = [count for _, _, count, _ in played.buffers]
    assert sum(counts) == 59998 and max(counts) < 110


def test_an_announced_length_is_not_filled():
    announce = f"{key('a')},length=(gint64){heard().sum()},rate-numerator=16000"
    played = play("fbank gaps=fill", audio(), [announce, *call()], WRITER)
    (warning,) = played.warnings
    assert "fixed length" in warning and listed() == expected_list()


@pytest.mark.parametrize(
    "before", ["", "volume-augment ! ", "speed-augment factor=1 ! waveform ! "]
)
def test_a_whole_utterance_with_a_hole_has_its_times_and_ends_at_once(before):
    script = [*steady(0, 24000), *steady(25600, LENGTH), f"gap {4000 * MS} {2000 * MS}", "say now"]
    played = play(f"endpointer ! {before}fbank ! cmvn", audio(), script, WRITER)
    times, ((row, _, *hole),) = played.times(), listed()
    assert hole == [1.5, 0.1, False] and played.units_before("now") == len(times)
    assert times[row - 1] < 1500 * MS and times[row] == times[row - 1] + 110 * MS


def test_time_between_utterances_is_no_hole():
    script = [key("a"), *steady(0, 8000), "event speechfeat/utterance-end", f"gap {500 * MS} {MS}"]
    script += [key("b"), *steady(16000, 24000), *steady(32000, 40000), key("c"), data(0, 800, 0)]
    play("fbank gaps=fill", audio(), script, WRITER)
    assert [len(matrix) for matrix in read_ark("out.ark").values()] == [48, 148, 3]
    assert holes_in()["key"] == "b" and listed() == [(50, 50, 1.5, 0.5, True)]


def test_a_flush_forgets_the_holes_and_a_segment_sets_their_time():
    script = [*call(), "flush", f"segment {1000 * MS}", f"gap 0 {1500 * MS}", *steady(24000, 32000)]
    play("fbank gaps=fill", audio(), script, WRITER, live=False)
    assert listed() == [(0, 50, 0, 0.5, True)] and len(read_ark("out.ark")["stream"]) == 98


def test_an_endless_capture_lists_ten_thousand_holes_and_counts_the_rest():
    script = [data(0, 160, i * 100 * MS) for i in range(10_501)]
    play("fbank num-mel-bins=3", audio(), script, WRITER + " keep-journal=journal")
    entry = holes_in()
    assert (entry["count"], entry["closed_seconds"], entry["filled_seconds"]) == (10_500, 945, 0)
    assert listed() == [(i + 1, 0, (100 * i + 10) / 1000, 0.09, False) for i in range(10_000)]
    assert Path("journal").read_text().count("\nhole\t") == 10_000


@pytest.mark.parametrize("writer", ["arkwriter", "npywriter"])
def test_a_killed_capture_keeps_its_holes_and_so_does_one_that_is_stopped(writer):
    holes = [*HOLES, (60000, LENGTH)]
    sink = f"{writer} location=out manifest=out.json"
    script = [key("a"), data(0, 800, 0), data(0, 800, 100 * MS), key("b"), *call(holes, "gaps")]
    play("fbank gaps=fill", audio(), script, sink, end="kill")
    played = play("fbank gaps=fill", audio(), call(holes, "gaps"), sink, end="say stop")
    assert "out.recovered" in played.warnings[0]
    first, second = json.loads(Path("out.recovered.holes.json").read_text())["holes"]
    assert (first["key"], first["count"], second["key"]) == ("a", 1, "b")
    assert [tuple(hole.values()) for hole in second["list"]] == expected_list(holes, True)
    assert listed() == [*expected_list(filled=True), (375, 23, 3.75, 0.25, True)]


def test_files_without_holes_do_not_mention_them():
    line = "audiotestsrc num-buffers=9 ! tempo-augment ! fbank {} ! " + WRITER + " keep-journal=j"
    launch(line.format(""))
    for word in ["gaps", "hole\t", "holes"]:
        assert word not in Path("out.json").read_text() + Path("j").read_text()
    launch(line.format("gaps=fill"))
    assert '"gaps" : "fill"' in Path("out.json").read_text()


def film(name, options, gaps):
    """The matrices of a film of ten seconds with the audio as its sound."""
    write_wav("sound.wav", audio())
    shell(f"ffmpeg -v error -y -f lavfi -i color=s=16x16:r=10:d=10 {options} -c:v mjpeg {name}")
    launch(f"filesrc location={name} ! decodebin ! audio/x-raw ! fbank gaps={gaps} ! {WRITER}")
    return read_ark("out.ark")


@needs("ffmpeg")
@pytest.mark.parametrize("gaps", ["close", "fill"])
@pytest.mark.parametrize(("name", "delay"), [("film.mkv", 0), ("film.mov", 3)])
def test_a_film_has_no_holes_before_and_after_its_sound(name, delay, gaps):
    matrices = film(name, f"-itsoffset {delay} -i sound.wav -c:a pcm_s16le", gaps)
    assert list(matrices) == ["film"] and "holes" not in json.loads(Path("out.json").read_text())
    assert matrices["film"].tobytes() == offline(audio(), "fbank").tobytes()


@needs("ffmpeg")
def test_a_hole_within_the_sound_of_a_film_is_filled():
    pause = "-af \"asetnsamples=1600,asetpts='PTS+gte(T,2)*5/TB'\""
    matrices = film("film.mkv", f"-i sound.wav {pause} -c:a pcm_s16le", "fill")
    assert listed() == [(200, 500, 2, 5, True)]
    expected = offline(np.insert(audio(), [32000] * 80000, 0), "fbank")
    assert matrices["film"].tobytes() == expected.tobytes()


def test_a_jump_back_to_before_the_segment_costs_no_samples():
    script = [f"segment {500 * MS}", *steady(0, 16000), *steady(16000, 32000, shift=-1000 * MS)]
    played = play("fbank", audio(), script, live=False)
    assert played.data == offline(audio()[8000:32000], "fbank").tobytes()


def test_bytes_that_are_cut_within_samples_stay_in_step_before_the_segment():
    script = [f"data {i} 333 {i // 2 * SAMPLE} 0" for i in range(0, 333 * 100, 333)]
    played = play("fbank", audio(), [f"segment {500 * MS}", *script], live=False)
    assert played.data == offline(audio()[: 333 * 50], "fbank").tobytes()


def test_a_malformed_event_is_an_error():
    played = perform(f"fbank ! {OUT}", [f"start {RAW}", "event speechfeat/hole,offset=3"])
    assert "lacks a field" in played.errors[0]
