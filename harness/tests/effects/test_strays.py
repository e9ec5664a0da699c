"""A stray access is told for what it is, read or write, and blamed on the right buffer."""

import json
import re

import pytest

from ports import CORES, FENCED, failing, npucheck, quick_run, repro_fails

DECLARATIONS = """\
from npucheck.kernel import Family, Input, Output, Scratch, Struct, Value

ADD = Family(
    header="k.h",
    axes={{"n": range(1, 33)}},
    args=[
        Input("a", "int16_t", "n", -99, 99), Input("b", "int16_t", "n", -99, 99),
        Output("y", "int16_t", "n"), Scratch("n"), Struct("struct shape", n=Value("n", "int")),
    ],
    reference=lambda a, b: a + b,
)
for name in {names}:
    ADD.kernel(name)
"""
PARAMETERS = "const int16_t *a, const int16_t *b, int16_t *y, void *scratch, const struct shape *s"


def write_project(folder, bodies, waivers=""):
    """Each function adds rightly, and then does what its body says."""
    prototypes = "".join(f"void {name}({PARAMETERS});\n" for name in bodies)
    (folder / "k.h").write_text(f"#include <stdint.h>\nstruct shape {{ int n; }};\n{prototypes}")
    functions = "".join(
        f"void {name}({PARAMETERS})\n{{\n    const int n = s->n;\n    (void)scratch;\n"
        f"    for (int i = 0; i < n; i++) y[i] = a[i] + b[i];\n    {body};\n}}\n"
        for name, body in bodies.items()
    )
    (folder / "k.c").write_text(
        f'#include "k.h"\n#define AT(p) ((volatile int16_t *)(p))\n{functions}'
    )
    (folder / "k.py").write_text(DECLARATIONS.format(names=list(bodies)))
    (folder / "npucheck.toml").write_text(
        f'[implementation]\nname = "k"\napis = ["k.py"]\nsources = ["k.c"]\n{waivers}'
    )


def messages(requirements):
    return {name: requirements[name]["failure"]["message"] for name in failing(requirements)}


STRAYS = {
    "right": ("", None, None),
    "writes_far": ("if (n == 2) AT(y)[n + 165] = 7", "in-bounds", "(wrote|write).* 334"),
    "writes_further": ("if (n == 2) AT(y)[-600] = 7", "in-bounds", "(wrote|write).* -1(199|200)"),
    "writes_behind_a_read": (
        "if (n == 2) (void)AT(a)[n], AT(y)[n + 100] = 7",
        "in-bounds",
        "(wrote|write).* 204",
    ),
    "reads_on": (
        "for (int i = 0; n == 2 && i < 4000; i++) (void)AT(b)[i]",
        "in-bounds",
        "read .*of b,",
    ),
    "restores_its_input": (
        "if (n == 2) AT(b)[1] ^= 1, AT(b)[1] ^= 1",
        "inputs-intact",
        "write at offset 2 of b, which is an input",
    ),
    "restores_its_struct": (
        "if (n == 2) AT(s)[0] ^= 1, AT(s)[0] ^= 1",
        "inputs-intact",
        "write to a parameter struct",
    ),
}


@pytest.mark.parametrize("target", [each for each in FENCED if "qemu-m55" not in str(each)])
def test_each_stray_access_is_named(tmp_path, target):
    write_project(tmp_path, {name: body for name, (body, _, _) in STRAYS.items()})
    found = messages(quick_run(tmp_path, f"--target={target}", "--reduce-for=0")[2])
    wanted = {f"k.{name}.{rule}": words for name, (_, rule, words) in STRAYS.items() if rule}
    assert found.keys() == wanted.keys()
    for name, words in wanted.items():
        assert re.search(words, found[name]), found[name]
        assert "writes" not in name or re.search(r"\by\b", found[name]), found[name]


def test_the_program_for_a_restored_input_fails_until_that_is_fixed(tmp_path):
    write_project(tmp_path, {"add": STRAYS["restores_its_input"][0]})
    quick_run(tmp_path, "--reduce-for=1")
    assert repro_fails(tmp_path, "k.add.inputs-intact")
    write_project(tmp_path, {"add": ""})
    assert not repro_fails(tmp_path, "k.add.inputs-intact")


READS = "if (n % 2) (void)AT(b)[n]"


@pytest.fixture(scope="module")
def saved_read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read")
    write_project(folder, {"add": READS})
    assert failing(quick_run(folder)[2]) == {"k.add.in-bounds"}
    return (folder / "out/cases/k.add.in-bounds.jsonl").read_text()


@pytest.mark.parametrize("target", CORES[1:])
def test_a_read_that_the_sim_saved_replays_on_a_core(tmp_path, saved_read, target):
    (tmp_path / "known.jsonl").write_text(saved_read)
    for body, status in ((READS, 1), ("", 0)):
        write_project(tmp_path, {"add": body})
        done = npucheck("replay", "known.jsonl", f"--target={target}", cwd=tmp_path)
        assert done.returncode == status, done.stdout


@pytest.mark.parametrize("target", CORES[:2])
@pytest.mark.parametrize(
    ("when", "write"),
    [
        ("", ""),
        ("", "if (n == 16) AT(y)[n] = 7"),
        ("", "if (n % 2) AT(y)[n + 40] = 7"),
        ('when = "a.size % 2 == 1"', "if (n == 15) AT(y)[n + 900] = 7"),
    ],
    ids=["no write", "in another call", "in the saved call", "inside the condition"],
)
@pytest.mark.long
def test_a_waiver_for_a_read_excuses_no_write(tmp_path, saved_read, target, when, write):
    (tmp_path / "known.jsonl").write_text(saved_read)
    waiver = (
        '[[waivers]]\nrequirement = "k.add.in-bounds"\nreason = "A pair."\ncase = "known.jsonl"'
    )
    write_project(tmp_path, {"add": f"{READS}; {write}"}, f"{waiver}\n{when}\n")
    done, _, requirements = quick_run(tmp_path, f"--target={target}", "--reduce-for=0")
    result = requirements["k.add.in-bounds"]
    assert (done.returncode, result["verdict"]) == ((1, "fail") if write else (0, "waived"))
    assert result["failure"]["message"].startswith(("wrote", "write") if write else "read")


def test_an_access_that_was_not_shown_to_be_a_read_is_a_write(tmp_path):
    """Even if, with the fence lifted, it left every guard intact."""
    one = {"dtype": "int8", "shape": [1, 1], "data": [0]}
    args = {"x": one, "multiplier": 1 << 30, "shift": 20}
    unfenced = [{"out": one | {"data": [127]}}]
    for how, broken in (("access", "in-bounds"), ("read", "reads-in-bounds")):
        result = {"crash": {"kind": "memory", "what": f"{how} at offset 1"}, "unfenced": unfenced}
        line = {"call": "arm_softmax_s8", "args": args, "result": result}
        (tmp_path / "case.jsonl").write_text(json.dumps(line))
        done = npucheck("judge", "case.jsonl", cwd=tmp_path)
        assert re.findall(r"arm_softmax_s8\.([\w-]+)", done.stdout)[:1] == [broken], done.stderr
