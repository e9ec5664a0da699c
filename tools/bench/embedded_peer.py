"""The pytest-embedded side of the benchmark, which `peers.py` runs under that plugin."""

import pickle
from pathlib import Path
from typing import Any

from tools.bench.peers import play


def test_write_and_expect(dut: Any) -> None:
    steps = pickle.loads(Path("steps").read_bytes())
    Path("rate").write_text(str(play(steps, dut.write, dut.expect_exact)))
