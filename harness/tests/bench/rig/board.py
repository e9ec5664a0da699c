"""A board on the bench: QEMU with no image, its GDB stub for the probe, and its UART."""

import json
import socket
import struct
import subprocess
import zipfile
from pathlib import Path

from npucheck.targets._process import die_with_parent

from .gdb_stub import GdbStub

DATA = Path(__file__).parents[1] / "data"
ARM_GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m33", "-mthumb", "-Os", "-nostdlib"]
# A vector table, then `wfi` in a loop: firmware that is not an agent.
FACTORY_IMAGE = struct.pack("<IIHH", 0x38001000, 0x10000009, 0xBF30, 0xE7FD)


def make_pack(path, *defines):
    algorithm = path.with_suffix(".FLM")
    sources = [DATA / "flash_algorithm.c", "-T", DATA / "flash_algorithm.ld"]
    subprocess.run([*ARM_GCC, "-fpic", *defines, *sources, "-o", algorithm], check=True, timeout=60)
    with zipfile.ZipFile(path, "w") as pack:
        pack.write(DATA / "stand_in.pdsc", "npucheck.StandIn_DFP.pdsc")
        pack.write(algorithm, "flash.FLM")
    return path


def install_probe_plugin(folder):
    """Make `folder` a place where pyOCD finds the probe, if it is on PYTHONPATH."""
    record = folder / "qemu_probe-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: qemu-probe\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        f"[pyocd.probe]\nqemu = {__package__}.probe:QemuProbePlugin\n"
    )


class QemuBoard:
    def __init__(self, probes, probe_id, name):
        self.probe_id = probe_id
        self._probe_file = probes / f"{probe_id}.json"
        with listener() as gdb, listener() as uart:
            self._gdb_port = gdb.getsockname()[1]
            self.port = f"socket://127.0.0.1:{uart.getsockname()[1]}"
            command = [
                "qemu-system-arm",
                "-M",
                "mps2-an505",
                "-display",
                "none",
                "-nodefaults",
                "-S",
            ]
            for label, server in ("gdb", gdb), ("uart", uart):
                options = f"id={label},fd={server.fileno()},server=on,wait=off,nodelay=on"
                command += ["-chardev", f"socket,{options}"]
            self._qemu = subprocess.Popen(
                [
                    *command,
                    "-icount",
                    "shift=7,sleep=on",
                    "-gdb",
                    "chardev:gdb",
                    "-serial",
                    "chardev:uart",
                ],
                pass_fds=[gdb.fileno(), uart.fileno()],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                preexec_fn=die_with_parent,
            )
        self.wreck()
        self._probe_file.write_text(json.dumps({"port": self._gdb_port, "name": name}))

    def wreck(self):
        """Put the factory's image in. QEMU would put a -kernel back at every reset."""
        self.overwrite(0x10000000, FACTORY_IMAGE)

    def overwrite(self, address, data):
        """Change memory behind the probe's back, and reset."""
        stub = GdbStub(self._gdb_port)
        stub.write(address, data)
        stub.reset()
        stub.close(resume=True)

    def peek(self, address, size):
        stub = GdbStub(self._gdb_port)
        data = stub.read(address, size)
        stub.close(resume=True)
        return data

    def events(self):
        """What the probe did since the last call: `clock N`, `algorithm` and `reset`."""
        journal = self._probe_file.with_suffix(".log")
        events = journal.read_text().splitlines() if journal.exists() else []
        journal.unlink(missing_ok=True)
        return events

    def unplug(self):
        self._probe_file.unlink(missing_ok=True)
        self._qemu.kill()
        self._qemu.wait()


def listener():
    return socket.create_server(("127.0.0.1", 0))
