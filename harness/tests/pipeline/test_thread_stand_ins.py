"""The stand-ins for Zephyr's threads, on each kind of core."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from npucheck.clients.process import ProcessClient
from npucheck.device import open_device
from npucheck.oracle import Case
from ports import CORES


@pytest.mark.parametrize("target", CORES)
def test_threads_keep_their_state_exclude_each_other_and_time_out(tmp_path, target):
    shutil.copy(Path(__file__).with_name("threads.c"), tmp_path)
    config = tmp_path / "npucheck.toml"
    config.write_text('[implementation]\nname = "t"\napis = ["process"]\nsources = ["*.c"]\n')
    with open_device(config, target) as device:
        seen = device.client(ProcessClient).dequantize(np.zeros(8, np.int8), scale=1)["out"]
        args = {
            "in": np.ones(8, np.int8),
            "config": {"scale": 1.0, "zero_point": 0},
            "capacity": 32,
        }
        crash = device._session.locate(
            device.run(Case("syn_postprocess_dequantize", args))["crash"]
        )
    assert "on a thread" in (tmp_path / "threads.c").read_text().splitlines()[crash.line - 1]
    assert sorted(seen[:4]) == [1, 2, 10, 20]
    assert seen[4:].tolist() == [4, 4, 1, 1]
