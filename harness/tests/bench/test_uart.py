"""Real pyserial, on pseudo-terminals and URLs."""

import errno
import os
import subprocess
import threading
from contextlib import closing, suppress

import pytest
import serial
import serial.rfc2217

from bench.rig.board import listener
from npucheck.core._errors import BenchError, SetupError
from npucheck.targets._serial import SerialTarget
from npucheck.targets._settings import TargetSettings
from npucheck.targets._target import StreamClosedError
from npucheck.targets._uart import Uart, _explain

EVERY_BYTE = bytes(range(256))


@pytest.fixture
def terminal():
    far_end, near_end = os.openpty()
    yield far_end, os.ttyname(near_end)
    os.close(near_end)
    with suppress(OSError):
        os.close(far_end)


def opened(name, **lines):
    uart = Uart(115200, **lines)
    uart.open(name)
    return closing(uart)


def read_exactly(read, size):
    data = b""
    while len(data) < size and (piece := read()):
        data += piece
    return data


def test_a_device_carries_every_byte_unchanged(terminal):
    far_end, name = terminal
    with opened(name) as uart:
        assert uart.read(0.01) == b""
        uart.write(EVERY_BYTE)
        assert read_exactly(lambda: os.read(far_end, 256), 256) == EVERY_BYTE
        os.write(far_end, EVERY_BYTE)
        assert read_exactly(lambda: uart.read(10), 256) == EVERY_BYTE


def serve_rfc2217_echo(server, far_port=None):
    with server.accept()[0] as client, client.makefile("wb", buffering=0) as stream:
        manager = serial.rfc2217.PortManager(far_port or serial.serial_for_url("loop://"), stream)
        while data := client.recv(1024):
            client.sendall(b"".join(manager.escape(b"".join(manager.filter(data)))))


@pytest.mark.filterwarnings("ignore:set(Daemon|Name):DeprecationWarning")
def test_an_rfc2217_server_carries_every_byte_unchanged():
    with listener() as server:
        threading.Thread(target=serve_rfc2217_echo, args=[server], daemon=True).start()
        with opened(f"rfc2217://127.0.0.1:{server.getsockname()[1]}") as uart:
            assert uart.read(0.01) == b""
            uart.write(EVERY_BYTE)
            assert read_exactly(lambda: uart.read(10), 256) == EVERY_BYTE


@pytest.mark.filterwarnings("ignore:set(Daemon|Name):DeprecationWarning")
@pytest.mark.parametrize(("lines", "levels"), [({"dtr": False}, (0, 1)), ({"rts": False}, (1, 0))])
def test_a_line_that_is_set_off_is_never_raised(lines, levels):
    far_port = serial.serial_for_url("loop://")
    far_port.dtr = far_port.rts = False
    seen = []
    far_port._update_dtr_state = far_port._update_rts_state = lambda: seen.append(
        (far_port.dtr, far_port.rts)
    )
    with listener() as server:
        threading.Thread(target=serve_rfc2217_echo, args=[server, far_port], daemon=True).start()
        port = f"rfc2217://127.0.0.1:{server.getsockname()[1]}"
        with closing(SerialTarget(TargetSettings(kind="serial", port=port, **lines))) as target:
            next(target.bring_up(restart=False))
    assert seen[-1] == tuple(map(max, zip(*seen, strict=True))) == levels


def test_a_raw_socket_has_no_lines_to_set():
    with listener() as server, pytest.raises(SetupError, match="Use rfc2217://"):
        opened(f"socket://127.0.0.1:{server.getsockname()[1]}", dtr=False)


def test_a_telnet_server_that_is_opened_raw_is_named():
    with listener() as server:
        threading.Thread(target=serve_rfc2217_echo, args=[server], daemon=True).start()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        advice = f"speaks telnet.* rfc2217://{address}"
        with opened(f"socket://{address}") as uart, pytest.raises(BenchError, match=advice):
            read_exactly(lambda: uart.read(10), 256)


@pytest.mark.filterwarnings("ignore:set(Daemon|Name):DeprecationWarning")
def test_a_raw_server_that_is_opened_as_telnet_is_named():
    with listener() as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(BenchError, match=f"a raw server, write the port as socket://{address}"):
            opened(f"rfc2217://{address}?timeout=0.1")


def test_a_program_that_shares_the_port_without_a_lock_is_named(terminal):
    _, name = terminal
    with closing(SerialTarget(TargetSettings(kind="serial", port=name))) as target:
        next(target.bring_up(restart=False))
        assert target.likely_cause() == ""
        with (
            os.fdopen(os.open(name, os.O_RDONLY | os.O_NOCTTY)) as port,
            subprocess.Popen(["sleep", "60"], stdin=port) as reader,
        ):
            cause, advice = target.likely_cause(), target.link_advice()
            reader.kill()
    assert f"sleep (process {reader.pid}) has it open" in cause
    # It has taken no byte, so the cable is as likely.
    assert advice.startswith("Try a shorter cable")
    assert advice.endswith(cause)


@pytest.mark.parametrize("use", [lambda uart: uart.read(1), lambda uart: uart.write(b"x")])
def test_an_unplugged_device_closes_the_stream(terminal, use):
    far_end, name = terminal
    with opened(name) as uart:
        os.close(far_end)
        for _ in range(2):
            with pytest.raises(StreamClosedError):
                use(uart)


def test_a_port_that_a_terminal_has_open_is_named(terminal):
    _, name = terminal
    with serial.Serial(name, exclusive=True), pytest.raises(BenchError, match="another program"):
        opened(name)


def test_a_link_to_a_device_shares_its_lock(terminal, tmp_path):
    _, name = terminal
    link = tmp_path / "usb-NXP é-if02"
    link.symlink_to(name)
    first, second = (SerialTarget(TargetSettings(kind="serial", port=p)) for p in (name, str(link)))
    with closing(first), closing(second):
        next(first.bring_up(restart=False))
        with pytest.raises(BenchError, match=f"{name} is in use by"):
            next(second.bring_up(restart=False))


def test_a_port_that_cannot_be_opened_is_named_with_its_cure(tmp_path):
    with pytest.raises(BenchError, match=r"ttyACM9: No such file.*Check the cable"):
        opened(str(tmp_path / "ttyACM9"))
    with pytest.raises(SetupError, match=r"protocol 'tcp' not known.*socket://"):
        opened("tcp://127.0.0.1:1")
    # Tests may run as root, whom no device refuses.
    refusal = serial.SerialException(errno.EACCES, "could not open port")
    assert "usermod -aG dialout" in str(_explain("/dev/ttyACM0", refusal))
