"""A run shares its tests among as many workers as the machine and the work allow."""

import os
from contextlib import closing

import pytest

from npucheck.cli import _workers
from npucheck.core import _machine
from npucheck.report._load import load_report
from npucheck.runner._run import Run
from npucheck.verdict._plan import Plan
from ports import npucheck, write_port

GIGABYTE = 10**9


@pytest.fixture(scope="module")
def sample():
    with closing(Run(Plan())) as run:
        run.start()
        yield run


@pytest.fixture
def chosen(sample, monkeypatch):
    def choose(cores=8, free=64 * GIGABYTE, **plan):
        monkeypatch.setattr(_workers, "usable_cores", lambda: cores)
        monkeypatch.setattr(_workers, "free_bytes", lambda: free)
        monkeypatch.setattr(sample, "plan", sample.plan.model_copy(update=plan))
        return _workers.default_workers(sample)

    return choose


@pytest.mark.parametrize(
    ("conditions", "workers"),
    [
        ({}, 8),
        ({"cores": 1}, 1),
        ({"free": GIGABYTE}, 3),
        ({"free": 0}, 1),
        ({"apis": ["dsp"], "effort": "quick"}, 1),
        ({"only": ["process.quantize"]}, 1),
        ({"apis": ["dsp"], "cores": 2, "rounds": 10}, 2),
        ({"apis": ["dsp"], "cores": 2, "effort": "soak"}, 2),
        ({"fail_fast": True}, 1),
        ({"target": "serial"}, 1),
    ],
    ids=str,
)
def test_the_machine_and_the_work_decide(chosen, conditions, workers):
    assert chosen(**conditions) == workers


def many_cores(folder):
    """And tests that look long."""
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'run' in sys.orig_argv:\n"
        "    import npucheck.cli._workers as workers\n"
        "    workers.usable_cores, workers.free_bytes = lambda: 64, lambda: 1 << 40\n"
        "    workers._SECONDS_PER_REQUIREMENT = 10\n"
    )
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    inherited = {name: value for name, value in os.environ.items() if name != "NPUCHECK_JOBS"}
    return inherited | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.mark.parametrize(("options", "several"), [([], True), (["-j1"], False)])
def test_there_are_no_more_workers_than_tests(tmp_path, options, several):
    write_port(tmp_path)
    arguments = ["--only=process.quantize", "--effort=quick", "--out=out", *options]
    done = npucheck("run", *arguments, cwd=tmp_path, env=many_cores(tmp_path))
    assert done.returncode == 0, done.stdout
    assert load_report(tmp_path / "out").workers == (2 if several else 1)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/cpu.max": "250000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": "1000",
                "job/memory.current": "900",
                "job/memory.stat": "active_file 7\ninactive_file 500\n",
                "job/step/memory.max": "max",
                "job/step/memory.current": "800",
            },
        ),
        (
            "4:memory:/job\n2:cpu,cpuacct:/job",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "250000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": "1000",
                "memory/job/memory.usage_in_bytes": "400",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_limits_and_the_affinity_count(tmp_path, monkeypatch, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(_machine, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(_machine, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    assert (_machine.usable_cores(), _machine.free_bytes()) == (3, 600)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5, 9})
    assert _machine.usable_cores() == 2
