"""Development tasks. `./dev nox -l` lists them, and `./dev nox -s NAME` runs one."""

import re
import runpy
import tempfile
import tomllib
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "crosscheck", "conformance"]

# Read by their paths, since npucheck is not installed yet.
TURNS = runpy.run_path("tools/turns.py")
PLATFORMS = runpy.run_path("harness/npucheck/targets/_platforms.py")
# The others run at quick effort, to keep CI short.
AT_STANDARD_EFFORT = ["sim", "qemu-m33"]
WITH_CLANG = ["sim", "qemu-m55", "qemu-rv32"]
TARGETS = [*PLATFORMS["VIRTUAL"], *(f"{name}-clang" for name in WITH_CLANG)]
LOCAL = Path("reports/local")

# With the defaults that `conformance` uses, these make up every mode that the sample has.
OTHER_PROFILES = [
    'npu_hal.name = "neutron"\npooling.symmetric_saturation = true\nmask.product = "training"',
    'pooling.symmetric_saturation = { maxpool2d = true }\nmask.product = "inference"',
]

# Too slow for a turn in CI, where the proof's share has these kernels now and then.
WITH_FLOATS = "cmsis_nn.float32 = true\ncmsis_nn.float16 = true"

# Between them, these use the dependencies that a run on the sim does.
ON_THE_LOWEST = [
    *("harness/tests/report", "harness/tests/core/test_conditions.py"),
    *("harness/tests/core/test_pytest_plugin.py", "harness/tests/models/test_reading.py"),
    *("-m", "not browser and not qemu"),
    # Each release of pydantic words a schema in its own way.
    "--deselect=harness/tests/report/test_schema.py::test_the_published_schema_is_current",
]


def install(session: nox.Session, extras: str = "") -> None:
    """`./dev nox` runs in .venv, which has everything already."""
    if session.venv_backend != "none":
        session.install("--editable", f".[{extras}]" if extras else ".")


def proof(session: nox.Session, *arguments: str) -> None:
    session.run("python", "-m", "tools.proof", *arguments)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, formatting and the direction of imports."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Run mypy --strict on the source."""
    install(session, "types,test,bench")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """Test the harness itself, on every target."""
    install(session, "test")
    session.run("pytest", "--numprocesses=auto", "--dist=worksteal", "--turn=all", *session.posargs)


@nox.session(venv_backend="none")
def lowest(session: nox.Session) -> None:
    """Test with the lowest allowed version of each dependency. Arguments after -- go to pytest."""
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = [re.sub(r">=([^,]+).*", r"==\1", each) for each in project["dependencies"]]
    # An environment of its own, even under `./dev nox`, whose .venv must keep its versions.
    with tempfile.TemporaryDirectory() as folder:
        python, npucheck = f"{folder}/bin/python", f"{folder}/bin/npucheck"
        session.run("python3", "-m", "venv", folder)
        session.run(python, "-m", "pip", "install", "--quiet", "--editable", ".[test]", *pins)
        session.run(npucheck, "--help", silent=True)
        session.run(npucheck, "run", "--help", silent=True)
        options = ["--api=npu_hal", "--effort=quick", "--seed=1", "--coverage"]
        session.run(npucheck, "run", *options, f"--out={folder}/out", silent=True)
        session.run(python, "-m", "pytest", "-q", *(session.posargs or ON_THE_LOWEST))


@nox.session
def crosscheck(session: nox.Session) -> None:
    """Compare the oracle with onnxruntime, scipy, TFLite Micro and LiteRT."""
    install(session, "crosscheck")
    session.run("pytest", "-q", "harness/crosscheck", *session.posargs)


@nox.session
@nox.parametrize("target", TARGETS)
def conformance(session: nox.Session, target: str) -> None:
    """Run the suite on the sample. Arguments after -- go to `npucheck run`."""
    install(session)
    run_the_sample(session, target, "standard" if target in AT_STANDARD_EFFORT else "quick")


@nox.session
def conformance_share(session: nox.Session) -> None:
    """Run the sample on the sim, on qemu-m33, and on the targets and profile whose turn it is."""
    install(session)
    session.env["NPUCHECK_GUIDE"] = "0"  # CI has no time for it. `conformance` is guided.
    turn = TURNS["current"]()
    waiting = TURNS["waiting"](turn)
    for target in TARGETS:
        if target not in waiting:
            run_the_sample(session, target, "standard" if target in AT_STANDARD_EFFORT else "quick")
    if "qemu-m33" in waiting:  # The board's core is never left out.
        run_the_sample(session, "qemu-m33", "quick")
    run_a_profile(session, OTHER_PROFILES[turn % len(OTHER_PROFILES)])


def run_the_sample(session: nox.Session, target: str, effort: str) -> None:
    options = [f"--target={target}", f"--effort={effort}", "--seed=1"]
    with tempfile.TemporaryDirectory() as folder:
        if target.endswith("-clang"):
            config = Path(folder, "npucheck.toml")
            kind, clang = target.removesuffix("-clang"), PLATFORMS["CLANG"]
            table = f'[targets.{target}]\nkind = "{kind}"\ncompiler = "{clang}"\n'
            config.write_text(table, encoding="utf-8")
            options.append(f"--config={config}")
        session.run("npucheck", "run", *options, *session.posargs)


@nox.session
def profiles(session: nox.Session) -> None:
    """Run the sample on the sim under each other profile and saturation mode."""
    install(session)
    for tables in (*OTHER_PROFILES, WITH_FLOATS):
        run_a_profile(session, tables)


def run_a_profile(session: nox.Session, tables: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "npucheck.toml")
        config.write_text(f"[profile]\n{tables}\n", encoding="utf-8")
        options = ["--seed=1", f"--config={config}", f"--out={folder}/out"]
        apis = [f"--api={line.partition('.')[0]}" for line in tables.splitlines()]
        session.run("npucheck", "run", *options, *apis)


@nox.session
def every_turn(session: nox.Session) -> None:
    """Run the tests and the sample on every target and profile, which CI takes in turns."""
    for name in ("tests", "conformance", "profiles"):
        session.notify(name)


@nox.session
def proof_share(session: nox.Session) -> None:
    """Try a share of the faults and legal variants, which moves on with each commit."""
    install(session, "test")
    for kind in ("faults", "variants"):
        proof(session, kind, "-j2", "--share=48", f"--turn={TURNS['commit_count']()}")


@nox.session
def faults(session: nox.Session) -> None:
    """Plant every listed fault, on three seeds."""
    install(session, "test")
    proof(session, "faults", *(session.posargs or ["-j2", "--seeds=3"]))


@nox.session
def pairs(session: nox.Session) -> None:
    """Gate 50 pairs of a known and a new fault in one function with --against."""
    install(session, "test")
    proof(session, "pairs", *(session.posargs or ["-j2"]))


@nox.session
def serial(session: nox.Session) -> None:
    """Count the faults of CMSIS-NN that are caught over a serial port, with no fences."""
    install(session, "test")
    proof(session, "serial", *(session.posargs or ["-j2"]))


@nox.session
def mutants(session: nox.Session) -> None:
    """Count the mechanical mutants of the sample that the suite catches."""
    install(session, "test")
    proof(session, "mutants", *(session.posargs or ["-j2"]))


@nox.session
def variants(session: nox.Session) -> None:
    """Look for false alarms: the sample and its legal variants, on many seeds."""
    install(session, "test")
    proof(session, "variants", "-j2", "--seeds=20", "--guide", *session.posargs)
    proof(session, "variants", "-j2", "--seeds=5", "--target=qemu-m33", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure speed, scaling and memory, beside other tools."""
    install(session, "bench")
    session.run("python", "-m", "tools.bench", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Write the pages of requirements."""
    install(session)
    session.run("python", "-m", "tools.requirement_pages")


@nox.session
def allure(session: nox.Session) -> None:
    """Render a run's Allure results: -- RESULTS OUT. Needs Node.js."""
    install(session)
    default = [str(LOCAL / "sim" / "allure-results"), str(LOCAL / "allure")]
    session.run("python", "-m", "tools.allure_site", *(session.posargs or default))


@nox.session
def workflow(session: nox.Session) -> None:
    """Check the GitHub Actions workflow in the docs. Needs actionlint."""
    session.run("actionlint", "docs/github-workflow.yml", external=True)


@nox.session
def publish(session: nox.Session) -> None:
    """Make reports/ and the README's screenshot afresh, from real runs."""
    install(session, "test")
    session.run("python", "-m", "tools.publish", *session.posargs)
