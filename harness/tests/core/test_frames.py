"""Both frame parsers: the host's, and the agent's under the sanitizers."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npucheck.build._compiler import has_sanitizers
from npucheck.core._paths import FIXTURES
from npucheck.wire._frames import Damage, Frame, FrameReader, Kind

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)

# COBS changes gear at zeros and at runs of 254 other bytes.
runs = st.builds(
    lambda byte, n: bytes([byte]) * n, st.sampled_from([0, 1, 255]), st.integers(0, 520)
)
bodies = st.lists(st.binary(max_size=40) | runs, max_size=3).map(b"".join)
frames = st.builds(
    Frame,
    st.sampled_from(Kind),
    st.integers(0, 0xFFFF),
    st.integers(0, 0xFFFFFFFF),
    st.integers(0, 0xFFFFFFFF),
    bodies,
)


@pytest.fixture(scope="module")
def agent_parser(tmp_path_factory):
    program = tmp_path_factory.mktemp("frames") / "frame_echo"
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-no-pie"]
    sources = [Path(__file__).with_name("frame_echo.c"), FIXTURES / "agent" / "frame.c"]
    command = ["cc", "-std=c11", f"-I{FIXTURES / 'agent'}", *sources, "-o", program]
    subprocess.run(command + (sanitizers if has_sanitizers("cc") else []), check=True, timeout=120)

    def parse(stream):
        environment = {"ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run(
            program, input=stream, env=environment, capture_output=True, timeout=60, check=True
        )
        return host_parser(done.stdout)

    return parse


def host_parser(stream, piece=97):
    reader = FrameReader()
    items = [x for at in range(0, len(stream), piece) for x in reader.feed(stream[at : at + piece])]
    return [item for item in items if isinstance(item, Frame)]


@seeded
@given(st.lists(st.tuples(st.binary(max_size=60), frames), max_size=5), st.integers(1, 300))
def test_frames_survive_any_noise_between_them(agent_parser, parts, piece):
    stream = b"".join(noise + frame.encode() for noise, frame in parts)
    sent = [frame for _, frame in parts]
    assert host_parser(stream, piece) == sent
    assert agent_parser(stream) == sent


@seeded
@given(frames, frames, st.sampled_from(["drop", "flip", "double"]), st.data())
def test_a_damaged_frame_is_lost_alone(agent_parser, first, second, damage, data):
    stream = bytearray(first.encode())
    at = data.draw(st.integers(1, len(stream) - 2))
    flipped = [stream[at] ^ data.draw(st.integers(1, 255))]
    stream[at : at + 1] = {"drop": [], "flip": flipped, "double": [stream[at]] * 2}[damage]
    for parse in (host_parser, agent_parser):
        # COBS has two spellings for a frame that ends in a full block, so one may come through.
        assert parse(bytes(stream) + second.encode()) in ([second], [first, second])


def test_every_length_around_a_full_block(agent_parser):
    sent = [Frame(Kind.CALL, 257, 0x01010101, 0x01010101, b"\1" * n) for n in range(1100)]
    assert agent_parser(b"".join(frame.encode() for frame in sent)) == sent


def test_the_agent_drops_a_frame_that_it_has_no_room_for(agent_parser):
    fits, too_long = (Frame(Kind.PUT, 1, 1, 0, bytes(n)) for n in (2032, 2033))
    assert agent_parser(too_long.encode() + fits.encode()) == [fits]


def test_text_between_frames_is_the_log():
    frame = Frame(Kind.ANSWER, 1, 2)
    text = "å boot banner\r\n".encode()
    assert FrameReader().feed(text + frame.encode()) == [text, frame]


def bare_answer(body, boot_id=7):
    answer = Frame(Kind.ANSWER, 1, boot_id, len(body), body)
    return answer, answer.bare_head() + answer.body + boot_id.to_bytes(4, "little")


@seeded
@given(st.lists(bodies | frames.map(Frame.encode), max_size=4), st.integers(1, 300))
def test_a_bare_body_may_hold_anything(parts, piece):
    answers = [bare_answer(body) for body in parts]
    stream = b"".join(b"printed\n" + sent for _, sent in answers)
    assert host_parser(stream, piece) == [answer for answer, _ in answers]


def test_text_that_is_printed_into_a_bare_body_is_not_taken_for_the_answer():
    _, sent = bare_answer(b"\1" * 40)
    assert isinstance(FrameReader().feed(sent[:-20] + b"tick\n" + sent[-20:])[0], Damage)


def test_half_of_a_bare_body_is_not_in_the_last_words_of_a_device():
    reader, (answer, sent) = FrameReader(), bare_answer(b"\1" * 40)
    assert reader.feed(sent[:-20]) == []
    assert reader.flush() == b""
    assert reader.feed(sent) == [answer]


def test_a_letter_after_a_yen_sign_is_text():
    assert FrameReader().feed("¥A\0".encode()) == ["¥A".encode()]
