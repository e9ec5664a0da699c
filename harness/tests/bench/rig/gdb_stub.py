"""As much of GDB's remote protocol as it takes to drive a core in QEMU."""

import select
import socket


class StubError(Exception):
    pass


class GdbStub:
    """Connecting stops the core. Nothing but `stop` and `has_stopped` works while it runs."""

    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=20)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._pending = b""
        # QEMU answers register packets only once the description has been read.
        self._send("qXfer:features:read:target.xml:0,fff")
        while not self._receive().startswith(("l", "m")):
            pass

    def read(self, address, size):
        return b"".join(
            bytes.fromhex(self._ask(f"m{address + done:x},{min(1024, size - done):x}"))
            for done in range(0, size, 1024)
        )

    def write(self, address, data):
        for done in range(0, len(data), 1024):
            piece = data[done : done + 1024]
            self._ask(f"M{address + done:x},{len(piece):x}:{piece.hex()}")

    def register(self, number):
        return int.from_bytes(bytes.fromhex(self._ask(f"p{number:x}")), "little")

    def set_register(self, number, value):
        self._ask(f"P{number:x}={value.to_bytes(4, 'little').hex()}")

    def set_breakpoint(self, address, present):
        self._ask(f"{'Z' if present else 'z'}1,{address:x},2")

    def reset(self):
        self._ask("qRcmd," + b"system_reset".hex())

    def resume(self):
        self._send("c")

    def has_stopped(self, seconds):
        """Whether the running core meets a breakpoint within `seconds`."""
        while b"$" not in self._pending:
            if not select.select([self._socket], [], [], seconds)[0]:
                return False
            self._fill()
        self._receive()
        return True

    def stop(self):
        """Returns whether the core had met a breakpoint."""
        self._socket.sendall(b"\x03")
        return self._receive().startswith("T05")

    def close(self, *, resume):
        if resume:
            self._ask("D")
        self._socket.close()

    def _ask(self, packet):
        self._send(packet)
        answer = self._receive()
        if answer.startswith("E") and len(answer) == 3:
            raise StubError(f"{packet[:24]}: {answer}")
        return answer

    def _send(self, packet):
        self._socket.sendall(f"${packet}#{sum(packet.encode()) % 256:02x}".encode())

    def _receive(self):
        while (end := self._pending.find(b"#")) < 0 or len(self._pending) < end + 3:
            self._fill()
        packet, self._pending = self._pending[:end], self._pending[end + 3 :]
        self._socket.sendall(b"+")
        return packet.partition(b"$")[2].decode()

    def _fill(self):
        data = self._socket.recv(65536)
        if not data:
            raise ConnectionResetError("QEMU has gone")
        self._pending += data
