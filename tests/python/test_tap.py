"""feattap in real players. What the audio sink gets is held against a run without the tap."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from players import Gst, Player, needs_gi, stream_time, uri_of
from support import (
    ROOT,
    SPEECH_DIR,
    assert_same,
    command,
    environment,
    features,
    launch,
    needs,
    read_ark,
    read_wav,
    refuse,
    shell,
    size_of,
    wait_until,
    write_wav,
)

pytestmark = needs_gi

LONG = SPEECH_DIR / "librivox" / "sense_and_sensibility_01_austen_64kb-0870.wav"
FIRST, SECOND = SPEECH_DIR / "cards" / "001.wav", SPEECH_DIR / "cards" / "002.wav"
FBANK = "fbank dither=0"
STORE = f"{FBANK} ! arkwriter location=a.ark"
# No test but those of the timeout depends on how fast the machine is.
PATIENT = {"timeout": 60}
both_players = pytest.mark.parametrize("kind", ["playbin", "playbin3"])


@pytest.fixture
def player():
    """Makes players, and stops them after the test."""
    made = []

    def player(tracks, line=None, **options):
        made.append(Player(tracks, line, **(PATIENT | options)))
        return made[-1]

    yield player
    for one in made:
        one.bin.set_state(Gst.State.NULL)


@pytest.fixture
def gate():
    """What a line blocks on, until the test opens it or ends."""
    gate = threading.Event()
    yield gate
    gate.set()


def fbank(samples, rate=16000):
    return speechfeat.fbank(samples, sample_rate=rate, dither=0, allow_upsample=True)


def part(start, stop=None):
    return read_wav(LONG)[round(start * 16000) : stop and round(stop * 16000)]


def joined(samples):
    return np.concatenate([speechfeat.gst.to_array(sample) for sample in samples])


def stored():
    return list(read_ark("a.ark").values())


def assert_matrices(got, expected):
    assert_same(dict(enumerate(got)), dict(enumerate(expected)))


def endless():
    """A track that no test outlasts, however slow the machine."""
    return write_wav("long.wav", np.tile(read_wav(LONG), 40))


def telephone(name="phone.wav"):
    return write_wav(name, read_wav(LONG)[:48000:2], 8000)


@both_players
@pytest.mark.parametrize("line", [FBANK, f"{FBANK} ! deltas ! cmvn"])
def test_the_archive_is_finished_at_eos_and_the_sound_is_untouched(player, kind, line):
    tapped = player([LONG], f"{line} ! arkwriter location=a.ark", kind=kind).to_end()
    got = read_ark("a.ark")
    assert_same(got, features(f"filesrc location={LONG} ! wavparse ! {line}"))
    assert tapped.sound() == player([LONG], kind=kind).to_end().sound()
    assert not tapped.stop().warnings


@needs("ffmpeg")
@both_players
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("a.wav", "-ar 8000"),
        ("a.flac", "-ar 48000 -af 'pan=5.1|c0=c0|c2=c0|c5=c0'"),
        ("a.ogg", "-ar 44100 -ac 2"),
        ("a.wav", "-c:a pcm_u8"),
    ],
)
def test_any_track(player, kind, name, encoding):
    shell(f"ffmpeg -v error -i {FIRST} {encoding} {name}")
    line = f"{FBANK} allow-upsample=true"
    tapped = player([name], f"{line} ! arkwriter location=a.ark", kind=kind).to_end()
    assert_same(read_ark("a.ark"), features(f"filesrc location={name} ! decodebin ! {line}"))
    assert tapped.sound() == player([name], kind=kind).to_end().sound()
    assert not tapped.stop().warnings


def test_planar_audio():
    write_wav("a.wav", np.stack([read_wav(FIRST), read_wav(FIRST) // 2], axis=1))
    source = "filesrc location=a.wav ! wavparse ! audioconvert"
    planar = "audio/x-raw,layout=non-interleaved"
    tap = f'feattap timeout=60 line="{planar} ! {FBANK} channel=1 ! arkwriter location=a.ark"'
    launch(f"{source} ! {tap} ! {planar} ! filesink location=tapped")
    launch(f"{source} ! {planar} ! filesink location=plain")
    assert_matrices(stored(), [fbank(read_wav(FIRST) // 2)])
    assert Path("tapped").read_bytes() == Path("plain").read_bytes()


@needs("ffmpeg")
def test_compressed_audio_passes(player):
    shell(f"ffmpeg -v error -i {FIRST} -ar 48000 a.ac3")
    encoded = {"caps": "audio/x-ac3"}
    tapped = player(["a.ac3"], STORE, **encoded).to_end()
    assert tapped.sound() == player(["a.ac3"], **encoded).to_end().sound()
    assert tapped.sound()[0][0].startswith("audio/x-ac3") and not Path("a.ark").exists()

    line = f'filesrc location=a.ac3 ! ac3parse ! feattap line="{STORE}" ! filesink location=b.ac3'
    refuse(line, "WARNING.*does not take audio/x-ac3")
    assert Path("b.ac3").read_bytes() == Path("a.ac3").read_bytes()


def test_a_line_may_decode():
    line = f'feattap timeout=60 line="wavparse ! {STORE}" ! filesink location=b.wav'
    launch(f"filesrc location={FIRST} ! {line}")
    assert_matrices(stored(), [fbank(read_wav(FIRST))])
    assert Path("b.wav").read_bytes() == FIRST.read_bytes()


def test_a_source_that_could_give_the_rate_of_the_line_keeps_its_own():
    source = "audiotestsrc num-buffers=20"
    launch(f"{source} ! wavenc ! filesink location=plain.wav")
    launch(f'{source} ! feattap timeout=60 line="{STORE}" ! wavenc ! filesink location=tapped.wav')
    assert Path("tapped.wav").read_bytes() == Path("plain.wav").read_bytes()
    assert_matrices(stored(), [fbank(read_wav("plain.wav"), 44100)])


def test_elements_behind_a_tap_still_see_a_failure_before_it():
    tap = 'feattap line="fakesink"'
    source = f"filesrc location={LONG} ! wavparse ! identity error-after=5"
    refuse(f"{source} ! {tap} ! fbank ! arkwriter location=a.ark finish=eos", "Failed after")
    assert not Path("a.ark").exists()


@both_players
def test_gapless_tracks_of_several_formats(player, kind):
    tracks = [LONG, telephone(), write_wav("wide.wav", np.repeat(part(0, 3), 3), 48000)]
    line = f"{FBANK} allow-upsample=true ! arkwriter location=a.ark"
    tapped = player(tracks, line, kind=kind).to_end()
    rates = [16000, 8000, 48000]
    assert_matrices(stored(), [fbank(read_wav(t), r) for t, r in zip(tracks, rates, strict=True)])
    for key, track in zip(read_ark("a.ark"), tracks, strict=True):
        assert re.fullmatch(rf"{Path(track).stem}|stream(-\d)?", key)
    assert tapped.sound() == player(tracks, kind=kind).to_end().sound()
    assert not tapped.stop().warnings


@both_players
@pytest.mark.parametrize("line", [STORE, STORE.replace("!", "! queue !"), f"queue ! {STORE}"])
def test_a_track_that_the_line_refuses_costs_only_itself(player, kind, line):
    tracks = [LONG, telephone(), SECOND]
    tapped = player(tracks, line, kind=kind).to_end()
    assert_matrices(stored(), [fbank(read_wav(LONG)), fbank(read_wav(SECOND))])
    assert tapped.sound() == player(tracks, kind=kind).to_end().sound()
    assert "8000" in tapped.warnings[0] and "incomplete" in tapped.warnings[-1]


def test_recovery_waits_for_every_branch_but_not_for_an_appsink_to_be_emptied(player):
    slow = "queue ! identity sleep-time=2000 ! arkwriter location=a.ark"
    line = f"{FBANK} ! tee name=t ! queue ! appsink wait-on-eos=false t. ! {slow}"
    player([LONG, telephone(), SECOND], line).to_end()
    assert_matrices(stored(), [fbank(read_wav(LONG)), fbank(read_wav(SECOND))])


def test_the_writer_keeps_what_came_before_a_last_track_that_fails(player):
    player([LONG, telephone()], STORE).to_end()
    assert_matrices(stored(), [fbank(read_wav(LONG))])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "line is not set"),
        ("fbnak ! fakesink", "fbnak"),
        ("fbank", "must end in a sink"),
        ("fbank ! ! fakesink", "cannot be made"),
        ("deltas ! fakesink", "does not take audio/x-raw"),
        ("fbank num-mel-bins=-1 ! fakesink", "num-mel-bins"),
        ("fbank ! arkwriter location=/dev/null/a.ark", "/dev/null/a.ark"),
        ("fbank ! filesink location=/dev/full", "No space"),
        ("fbank ! identity error-after=3 ! fakesink", "Failed after"),
        ("fbank ! queue ! identity error-after=3 ! fakesink", "Failed after"),
    ],
)
def test_an_error_in_the_line_is_a_warning(player, line, cause):
    tapped = player([FIRST], line).to_end().stop()
    assert cause in tapped.warnings[0]
    np.testing.assert_array_equal(tapped.samples(), read_wav(FIRST))


def test_a_bad_property_is_a_warning(player):
    tapped = player([FIRST], STORE, max_backlog=-1).to_end()
    assert "max-backlog" in tapped.warnings[0] and len(tapped.samples()) == len(read_wav(FIRST))


def test_the_line_does_not_overwrite_the_track(player):
    before = Path(telephone()).read_bytes()
    line = "fbank allow-upsample=true ! arkwriter location=phone.wav"
    assert "overwrite" in player(["phone.wav"], line).to_end().stop().warnings[0]
    assert Path("phone.wav").read_bytes() == before


def test_a_line_that_did_not_start_is_tried_again_after_a_seek(player):
    tapped = player([LONG], f"{FBANK} ! filesink location=later/rows").to_end()
    Path("later").mkdir()
    tapped.seek(6).to_end()
    assert Path("later/rows").read_bytes() == fbank(part(6)).tobytes()


@both_players
@pytest.mark.parametrize("rate", [1.0, 2.0, 0.5])
def test_features_have_the_stream_times_of_a_seek(player, kind, rate):
    def run(line):
        one = player([LONG], line, kind=kind)
        samples = line and one.collect("out")
        return one.preroll().seek(1).seek(2, 4, rate).to_end(), samples

    tapped, samples = run(f"{FBANK} ! appsink name=out")
    np.testing.assert_array_equal(joined(samples), fbank(part(2, 4)))
    rows = np.cumsum([0, *(len(speechfeat.gst.to_array(sample)) for sample in samples)])
    assert [stream_time(s) for s in samples] == list(2 * Gst.SECOND + rows[:-1] * 10 * Gst.MSECOND)
    assert speechfeat.gst.get_utterance(samples[0]).attributes == {"uri": uri_of(LONG)}
    assert tapped.sound() == run(None)[0].sound()


def test_a_loop_of_segments_gives_an_utterance_for_each(player):
    def run(line):
        one = player([LONG], line).preroll()
        one.seek(1, 2, flags=Gst.SeekFlags.FLUSH | Gst.SeekFlags.SEGMENT).start()
        one.until(Gst.MessageType.SEGMENT_DONE).seek(1, 2, flags=Gst.SeekFlags.SEGMENT)
        return one.until(Gst.MessageType.SEGMENT_DONE).seek(6, flags=Gst.SeekFlags.NONE).to_end()

    tapped = run(STORE)
    assert_matrices(stored(), [fbank(part(1, 2)), fbank(part(1, 2)), fbank(part(6))])
    assert tapped.sound() == run(None).sound()


def test_a_seek_while_playing_keeps_what_a_gathering_line_holds(player):
    line = f"{FBANK} ! cmvn mode=utterance ! arkwriter location=a.ark"
    tapped = player([endless()], line, sync=True).start()
    wait_until(lambda: len(tapped.heard) > 3)
    tapped.seek(6.5, 6.8).to_end()
    before, after = stored()
    front = speechfeat.Pipeline(f"{FBANK} ! cmvn mode=utterance")
    np.testing.assert_array_equal(after, front(part(6.5, 6.8), sample_rate=16000))
    np.testing.assert_array_equal(
        before, front(read_wav("long.wav")[: len(before) * 160 + 240], sample_rate=16000)
    )


@needs("ffmpeg")
@both_players
def test_the_line_sits_out_reverse_playback(player, kind):
    shell(f"ffmpeg -v error -i {LONG} a.ogg")

    def run(line):
        one = player(["a.ogg"], line, kind=kind)
        samples = line and one.collect("out")
        one.preroll().seek(0, 2, rate=-1.0).to_end()
        assert one.heard and not samples
        return one.seek(5).to_end(), samples

    tapped, samples = run(f"{FBANK} ! appsink name=out")
    assert stream_time(samples[0]) == 5 * Gst.SECOND and len(joined(samples)) == len(fbank(part(5)))
    assert any("backwards" in warning for warning in tapped.warnings)
    assert tapped.sound() == run(None)[0].sound()


def test_a_seek_after_the_end_does_not_replace_the_archive(player):
    tapped = player([LONG], STORE).to_end().seek(6).to_end().stop()
    assert_matrices(stored(), [fbank(read_wav(LONG))])
    assert "after the output was finished" in tapped.warnings[0]


def test_a_stopped_player_leaves_what_was_played(player):
    tapped = player([endless()], STORE, sync=True).start()
    wait_until(lambda: len(tapped.heard) > 3)
    tapped.stop()
    (matrix,) = stored()
    queued = read_wav("long.wav")[: len(tapped.samples()) + 2 * 16000]
    assert len(fbank(tapped.samples())) <= len(matrix) < len(fbank(queued))
    np.testing.assert_array_equal(matrix, fbank(queued)[: len(matrix)])
    assert "stopped before the end" in tapped.warnings[0]


def test_a_player_that_never_played_leaves_the_old_archive(player):
    Path("a.ark").write_text("old")
    assert not player([LONG], STORE).preroll().seek(3).stop().warnings
    assert Path("a.ark").read_text() == "old"


def test_one_tap_serves_one_run_after_another(player):
    tapped = player([FIRST], f"{FBANK} ! appsink name=out")
    samples = tapped.collect("out")
    tapped.to_end().stop().bin.set_property("uri", uri_of(SECOND))
    tapped.to_end().stop().tap.set_property("line", STORE)
    expected = [fbank(read_wav(FIRST)), fbank(read_wav(SECOND))]
    np.testing.assert_array_equal(joined(samples), np.concatenate(expected))
    assert not tapped.to_end().warnings
    assert_matrices(stored(), expected[1:])


@pytest.mark.parametrize(
    "rest",
    [
        "! fakesink",
        "! wavenc ! filesink location=b.wav",
        "! fbank ! arkwriter location=b.ark",
        "overflow=wait ! appsink sync=false wait-on-eos=false",
    ],
)
def test_a_player_that_nobody_hears_waits_for_a_slow_line(rest):
    tap = f'feattap timeout=60 max-backlog=0.1 line="identity sleep-time=1000 ! {STORE}"'
    assert "WARNING" not in launch(f"filesrc location={LONG} ! wavparse ! {tap} {rest}")
    assert_matrices(stored(), [fbank(read_wav(LONG))])


@pytest.fixture
def blocked(gate):
    """Starts a pipeline whose TAP has a line that blocks, and would be waited for all day."""
    made = []

    def blocked(description):
        tap = 'feattap name=tap timeout=86400 max-backlog=0.1 line="appsink name=out sync=false"'
        made.append(Gst.parse_launch(description.replace("TAP", tap)))
        pad = made[0].get_by_name("tap").emit("get-by-name", "out").get_static_pad("sink")
        pad.add_probe(Gst.PadProbeType.BUFFER, lambda *_: gate.wait() and Gst.PadProbeReturn.OK)
        return made[0]

    yield blocked
    gate.set()
    made[0].set_state(Gst.State.NULL)


@pytest.mark.parametrize(
    "sink",
    [
        "appsink sync=false",
        "clocksync ! fakesink",
        "filesink location=pipe",
        "tee name=t ! queue ! fakesink t. ! queue ! appsink sync=false",
    ],
)
def test_a_player_that_may_be_heard_does_not_wait(blocked, sink):
    """None of these sinks has sync=true, and yet each can set the pace of a listener."""
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)):
        player = blocked(f"audiotestsrc num-buffers=12 ! TAP ! {sink}")
        passed = count_buffers(player.get_by_name("tap").get_static_pad("src"))
        player.set_state(Gst.State.PLAYING)
        wait_until(lambda: len(passed) == 12)


def count_buffers(pad):
    passed = []
    pad.add_probe(Gst.PadProbeType.BUFFER, lambda *_: passed.append(1) or Gst.PadProbeReturn.OK)
    return passed


@pytest.mark.parametrize("merger", ["audiomixer", "concat"])
def test_the_end_of_a_tapped_stream_does_not_hold_up_others(blocked, merger):
    sources = "audiotestsrc num-buffers=3 ! TAP ! m. audiotestsrc num-buffers=10 ! m."
    player = blocked(f"{merger} name=m ! fakesink sync=true {sources}")
    player.set_state(Gst.State.PLAYING)
    assert player.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)


@pytest.mark.parametrize("options", [{"sync": True}, {"overflow": "drop"}])
def test_what_is_dropped_is_told_and_marked(player, gate, options):
    line = f"tee name=t ! appsink name=out sync=false t. ! {STORE} manifest=a.json"
    tapped = player([write_wav("a.wav", part(0, 1.5))], line, max_backlog=0.5, **options)
    samples = tapped.collect("out", gate.wait)

    def let_the_line_catch_up(pad, info):
        if info.get_buffer().pts > 1.1 * Gst.SECOND and not gate.is_set():
            gate.set()
            wait_until(lambda: sum(s.get_buffer().duration for s in samples) >= Gst.SECOND / 2)
        return Gst.PadProbeReturn.OK

    tapped.tap.get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, let_the_line_catch_up)
    np.testing.assert_array_equal(tapped.to_end().samples(), part(0, 1.5))

    ((start, duration),) = tapped.drops
    kept = np.concatenate([part(0, start / 1e9), part((start + duration) / 1e9, 1.5)])
    assert_matrices(stored(), [fbank(kept)])
    (after,) = [s for s in samples[1:] if s.get_buffer().has_flags(Gst.BufferFlags.DISCONT)]
    assert stream_time(after) == start + duration and duration > Gst.SECOND / 2
    assert "incomplete: audio was dropped" in tapped.warnings[-1]
    (holes,) = json.loads(Path("a.json").read_text())["holes"]
    assert holes["count"] == 1 and holes["closed_seconds"] == pytest.approx(duration / 1e9)


@pytest.mark.parametrize("overflow", ["drop", "wait"])
def test_a_line_that_blocks_for_ever_is_left_behind(player, gate, overflow):
    line = "fbank ! appsink name=out"
    tapped = player([LONG], line, max_backlog=1, timeout=0.1, overflow=overflow)
    entered = threading.Event()
    tapped.collect("out", lambda: entered.set() or gate.wait())
    tapped.to_end()
    assert entered.wait(60)
    tapped.seek(6).to_end().stop()
    np.testing.assert_array_equal(tapped.samples(), np.concatenate([part(0), part(6)]))
    assert tapped.drops and "left behind" in tapped.warnings[-1]

    tapped.tap.set_property("timeout", 60)
    tapped.tap.set_property("max-backlog", 30)
    samples = tapped.collect("out")
    tapped.to_end()
    assert len(joined(samples)) == len(fbank(part(0)))


def test_a_line_that_blocks_as_it_starts(player):
    os.mkfifo("pipe")
    tapped = player([FIRST], "fbank ! filesink name=out location=pipe", timeout=0.1).to_end()
    sink = tapped.tap.emit("get-by-name", "out")
    wait_until(lambda: sink.get_state(0).pending == Gst.State.READY)
    tapped.stop()
    os.close(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK))
    np.testing.assert_array_equal(tapped.samples(), read_wav(FIRST))
    assert "has not finished" in tapped.warnings[0] and "left behind" in tapped.warnings[-1]


def test_an_appsink_that_nobody_empties_does_not_hold_up_a_stop(player):
    tapped = player([endless()], "fbank ! appsink", sync=True).start()
    wait_until(lambda: len(tapped.heard) > 3)
    assert not tapped.stop().warnings


@pytest.mark.parametrize("beside", ["", "t. ! queue ! arkwriter location=a.ark"])
def test_pictures_come_when_their_sound_does(player, beside):
    """The test moves the player's clock. The tap is a second ahead of that."""
    scope = "featscope ! video/x-raw,width=8,height=8,framerate=10/1 ! appsink name=out"
    tapped = player([LONG], f"fbank ! tee name=t ! queue ! {scope} {beside}", sync=True)
    clock = SteppedClock()
    tapped.bin.use_clock(clock.clock)
    pictures = tapped.collect("out")

    def forget_at_a_seek(pad, info):
        if info.get_event().type == Gst.EventType.SEGMENT_DONE:
            pictures.clear()
        return Gst.PadProbeReturn.OK

    pad = tapped.tap.emit("get-by-name", "out").get_static_pad("sink")
    pad.add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, forget_at_a_seek)

    def expect(seconds, count):
        clock.advance(seconds)
        wait_until(lambda: len(pictures) == count)
        time.sleep(0.05)
        assert len(pictures) == count

    tapped.start().settle()
    expect(0, 1)
    expect(0.35, 4)
    tapped.preroll()
    expect(5, 4)
    tapped.start().settle()
    expect(0.2, 6)

    # The pictures keep their beat across a seek, so how many are due at once depends on how
    # far the tap had got. featscope starts a new beat only after a jump of two pictures.
    tapped.seek(3)
    now = pad.get_parent_element().get_clock().get_time()
    wait_until(lambda: any(p.get_buffer().pts > now - Gst.SECOND // 10 for p in pictures))
    first = len(pictures)
    assert first <= 3 and pictures[-1].get_buffer().pts <= now
    expect(0, first)
    expect(0.5, first + 5)


def test_a_sink_that_is_not_linked_yet_gives_the_line_its_clock():
    """So it is in a few of a thousand starts of playbin."""
    source = 'audiotestsrc ! feattap name=tap line="fakesink name=out" ! tee allow-not-linked=true'
    player = Gst.parse_launch(f"{source} fakesink sync=true async=false")
    out = player.get_by_name("tap").emit("get-by-name", "out")
    passed = count_buffers(out.get_static_pad("sink"))
    player.set_state(Gst.State.PLAYING)
    try:
        wait_until(lambda: passed)
        assert out.get_clock()
    finally:
        player.set_state(Gst.State.NULL)


def preroll_the_end(tapped, start):
    has_eos = threading.Event()

    def note_eos(pad, info):
        if info.get_event().type == Gst.EventType.EOS:
            has_eos.set()
        return Gst.PadProbeReturn.OK

    tapped.tap.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, note_eos)
    tapped.preroll().seek(start)
    assert has_eos.wait(60)
    return tapped


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("start", [6.5, 7.05, 7.1])
def test_a_paused_player_that_touches_the_end_finds_the_line_open(player, sync, start):
    tapped = preroll_the_end(player([LONG], STORE, sync=sync), start)
    assert not tapped.seek(2, 2.3).to_end().stop().warnings
    assert_matrices(stored(), [fbank(part(2, 2.3))])


def test_an_end_that_was_prerolled_is_finished_at_eos_if_it_is_played(player):
    line = f"identity sleep-time=100000 ! {STORE}"
    preroll_the_end(player([LONG], line, sync=True), 7).to_end()
    assert_matrices(stored(), [fbank(part(7))])


def test_an_end_that_was_only_prerolled_is_not_stored(player):
    Path("a.ark").write_text("old")
    assert not preroll_the_end(player([LONG], STORE), 7).stop().warnings
    assert Path("a.ark").read_text() == "old"

    tapped = player([endless()], STORE, sync=True).start()
    wait_until(lambda: len(tapped.heard) > 3)
    preroll_the_end(tapped, 283.9).stop()
    assert len(stored()) == 1 and "stopped before the end" in tapped.warnings[0]


class SteppedClock:
    """A system clock whose rate is nothing, so that only its calibration moves it."""

    def __init__(self):
        self.clock, self.time = Gst.SystemClock(), 0
        self.advance(100)

    def advance(self, seconds):
        self.time += round(seconds * Gst.SECOND)
        self.clock.set_calibration(self.clock.get_internal_time(), self.time, 1, 10**9)


def test_live_input_is_stored_and_shown():
    source = "audiotestsrc is-live=true num-buffers=10 ! audio/x-raw,rate=16000"
    scope = "featscope ! video/x-raw,width=8,height=8 ! filesink location=video sync=true"
    line = f"{FBANK} ! tee name=t ! queue ! {scope} t. ! arkwriter location=a.ark"
    launch(f'{source} ! feattap timeout=60 line="{line}" ! wavenc ! filesink location=a.wav')
    assert_matrices(stored(), [fbank(read_wav("a.wav"))])
    assert Path("video").stat().st_size == 16 * 8 * 8 * 4


def test_a_corpus_keeps_its_keys(data):
    launch(f'corpussrc location=data ! feattap timeout=60 line="{STORE}" ! fakesink')
    assert_same(read_ark("a.ark"), features(f"corpussrc location=data ! {FBANK}"))


def launcher(uri, line, sink="filesink location=heard", kind="playbin"):
    tap = f"feattap timeout=60 line='{line}'"
    return f"""{kind} uri={uri} audio-sink='{sink}' audio-filter="{tap}" """


def play_in_launcher(track, line, kind):
    """Returns the status and what was said. The track comes once the player has started, for the
    reason that Player._enter gives."""
    arguments = command(launcher("fd://0", line, kind=kind))
    with (
        Path("said").open("w") as said,
        subprocess.Popen(
            arguments, env=environment(), stdin=subprocess.PIPE, stdout=said, stderr=said
        ) as process,
    ):
        try:
            wait_until(lambda: "PREROLLING" in Path("said").read_text())
            process.communicate(Path(track).read_bytes(), timeout=120)
        finally:
            process.kill()
    assert Path("heard").read_bytes() == read_wav(track).tobytes()
    return process.returncode, Path("said").read_text()


@both_players
def test_the_launcher_succeeds_only_with_a_complete_output(kind):
    status, said = play_in_launcher(FIRST, STORE, kind)
    assert status == 0 and "wrote 1 utterance" in said
    assert_matrices(stored(), [fbank(read_wav(FIRST))])
    for track, line, cause in [
        (telephone(), STORE, "8000"),
        (FIRST, "fbnak ! fakesink", "fbnak"),
        (FIRST, f"{STORE} finish=signal", "finish was not emitted"),
    ]:
        status, said = play_in_launcher(track, line, kind)
        assert status == 1 and said.count("ERROR") == 1
        assert re.search(f"(?s)Got EOS.*is incomplete.*{cause}", said)


@pytest.mark.parametrize("flags", ["", "-e"])
@pytest.mark.parametrize(("line", "status"), [(STORE, 1), ("fbank ! fakesink", 0)])
def test_ctrl_c_in_the_launcher(flags, line, status):
    sink = "filesink location=heard sync=true buffer-mode=unbuffered"
    arguments = command(f"{flags} {launcher(uri_of(endless()), line, sink)}")
    with subprocess.Popen(arguments, env=environment(), stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: size_of("heard") > 8000)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == status
        finally:
            process.kill()
    assert Path("a.ark").exists() == (line == STORE)


def run_example(*arguments):
    # The first track must outlast playbin's start, for the reason that Player gives.
    slow = "identity sleep-time=10000 ! fakesink"
    sinks = {"AUDIO_SINK": slow, "SCOPE_SINK": "video/x-raw,width=8,height=8 ! fakesink"}
    example = [sys.executable, ROOT / "pipelines/player.py", *arguments]
    env = environment(PYTHONPATH="", **sinks)
    return subprocess.run(example, env=env, capture_output=True, text=True, timeout=120)


def test_the_example_player():
    result = run_example("--archive", "my 'list'.ark", "--scope", LONG, telephone("a b!.wav"))
    assert result.returncode == 0, result.stderr
    expected = speechfeat.Pipeline("fbank num-mel-bins=80 allow-upsample=true")
    first, second = read_ark("my 'list'.ark").values()
    assert first.shape == expected(LONG).shape and second.shape == expected("a b!.wav").shape
    seconds = re.findall(r"(\d+)\.\d\d s  band \d+$", result.stdout, re.MULTILINE)
    assert "".join(seconds) == "01234567012"


def test_the_example_player_fails_without_its_track():
    result = run_example("missing.wav")
    assert result.returncode == 1 and "not found" in result.stderr
