"""The link's own rules, with the host's agent behind targets that are awkward in one way each."""

import time
from contextlib import closing

import pytest

from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.link._link import Link
from npucheck.targets._process import ProcessTarget
from npucheck.wire._frames import Kind
from tools.proof.planting import plant


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    return build(load_config(plant(tmp_path_factory.mktemp("agent"), ["tidl"])), "sim").elf


class Pipes(ProcessTarget):
    def __init__(self, agent, *, reliable):
        super().__init__([str(agent)], nature="simulated", description="", reliable=reliable)


class Stuttering(Pipes):
    """As after a slow boot, the handshake is sent twice and both answers come together."""

    def write(self, data):
        super().write(data * 2)
        time.sleep(0.3)


class Distracted(Pipes):
    """The host is held up past the deadline, as by a suspend, while the answer waits for it."""

    nap = 0

    def read(self, seconds):
        nap, self.nap = self.nap, 0
        time.sleep(nap)
        return b"" if nap else super().read(seconds)


def test_a_stale_answer_does_not_hold_back_the_next_request(agent):
    with closing(Stuttering(agent, reliable=True)) as target:
        link = Link(target, None)
        link.connect()
        link.post(b"next", Kind.ECHO)
        assert link.collect(10) == b"next"


@pytest.mark.parametrize("reliable", [True, False])
def test_a_host_that_was_held_up_does_not_call_the_device_silent(agent, reliable):
    with closing(Distracted(agent, reliable=reliable)) as target:
        link = Link(target, None)
        link.connect()
        link.post(b"late", Kind.ECHO)
        target.nap = 1
        assert link.collect(0.1) == b"late"
        assert link.traffic.retries == 0
