"""A link that misbehaves: a proxy between a pyserial URL and an agent that runs as a process."""

import os
import random
import select
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

from .board import listener

BANNER = b"\xff*** Booting firmware v1.2 ***\r\n"
LOG_LINE = b"\x1b[0m[00:00:01.250] <inf> sensor: 21.5 \xb0C\x1b[0m\r\n"


class Noise:
    """Damages one byte in `one_in`, on average. `done` counts each kind of damage."""

    KINDS = ("drop", "flip", "duplicate", "delay", "log line")

    def __init__(self, one_in, seed, done):
        self._random, self._one_in, self._done = random.Random(seed), one_in, done
        self._clean_bytes = self._next_gap()

    def __call__(self, data, send):
        while self._clean_bytes < len(data):
            at = self._clean_bytes
            kind = self._random.choice(self.KINDS)
            self._done[kind] += 1
            byte = data[at : at + 1]
            send(data[:at])
            if kind == "delay":
                time.sleep(self._random.choice([0.001] * 6 + [0.02, 0.02, 0.4]))
            flipped = bytes([data[at] ^ 1 << self._random.randrange(8)])
            damaged = {"drop": b"", "flip": flipped, "duplicate": byte * 2, "delay": byte}
            send(damaged.get(kind, LOG_LINE + byte))
            data, self._clean_bytes = data[at + 1 :], self._next_gap()
        self._clean_bytes -= len(data)
        send(data)

    def _next_gap(self):
        return int(self._random.expovariate(1 / self._one_in)) if self._one_in else float("inf")


class Bridge:
    """Passes frames of up to `longest` bytes. It cuts longer ones, or `drops` them whole."""

    def __init__(self, longest, *, drops=False):
        self._longest, self._drops = longest, drops
        self._held = b""

    def __call__(self, data):
        *whole, self._held = (self._held + data).split(b"\0")
        passed = b""
        for frame in filter(None, whole):
            if len(frame) + 2 <= self._longest:
                passed += b"\0%b\0" % frame
            elif not self._drops:
                passed += b"\0" + frame[: self._longest - 1]
        return passed or b"\0" * (data == b"\0")


class Cable:
    """`mishaps` maps a count of bytes carried to the function of this cable to call then.

    Like a board, the agent prints a banner as it boots, and boots again when it ends.
    """

    def __init__(self, command, *, damage_one_in=0, seed=1, mishaps=None):
        self.command = command
        self.carried = 0
        # Functions of the bytes on their way, such as a Bridge.
        self.towards_agent = self.towards_host = lambda data: data
        self.damage = Counter()
        self._mishaps = sorted((mishaps or {}).items())
        self._up = Noise(damage_one_in, seed, self.damage)
        self._down = Noise(damage_one_in, seed + 1, self.damage)
        self._server = listener()
        self.port = f"socket://127.0.0.1:{self._server.getsockname()[1]}"
        self._agent = self._client = None
        self._is_silent = self._is_ending = False
        self._thread = threading.Thread(target=self._carry)

    def __enter__(self):
        self.reboot()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_ending = True
        self._thread.join()
        self.unplug()
        self._stop_agent()

    def reboot(self):
        self._stop_agent()
        pipe = subprocess.PIPE
        self._agent = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
        )
        self._to_host(BANNER)

    def fall_silent(self):
        self._is_silent = True

    def _drop_connection(self):
        if self._client:
            self._client.close()
            self._client = None

    def unplug(self):
        self._drop_connection()
        self._server.close()
        self._is_ending = True

    def _stop_agent(self):
        if self._agent:
            self._agent.kill()
            self._agent.communicate()

    def _carry(self):
        while not self._is_ending:
            near_end = self._client or self._server
            ready = select.select([near_end, self._agent.stdout], [], [], 0.05)[0]
            if self._agent.stdout in ready:
                self._from_agent()
            elif self._client in ready:
                self._from_host()
            elif ready:
                self._client = self._server.accept()[0]
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._mishaps and self.carried >= self._mishaps[0][0]:
                self._mishaps.pop(0)[1](self)

    def _from_agent(self):
        data = os.read(self._agent.stdout.fileno(), 65536)
        self.carried += len(data)
        if data:
            self._down(self.towards_host(data), self._to_host)
        else:
            self.reboot()

    def _from_host(self):
        data = b""
        with suppress(ConnectionError):
            data = self._client.recv(4096)
        self.carried += len(data)
        if data:
            self._up(self.towards_agent(data), self._to_agent)
        else:
            self._drop_connection()

    def _to_host(self, data):
        if self._client and not self._is_silent:
            with suppress(ConnectionError):
                self._client.sendall(data)

    def _to_agent(self, data):
        if not self._is_silent:
            with suppress(BrokenPipeError):
                self._agent.stdin.write(data)
