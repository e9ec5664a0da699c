"""Releases before v7, ports under other names, and functions that fit no release."""

import re
import tomllib
from pathlib import Path

import pytest
import tomli_w

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.cli._init import init_command
from npucheck.config._config import load_config
from npucheck.core._case import PreconditionError
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from ports import failing, npucheck, quick_run

DATA = Path(__file__).parent / "data"
OURS = Path(__file__).parents[3] / "firmware_fixtures" / "cmsis_nn" / "include"
DENSE, WIDE = "cmsis_nn.arm_fully_connected_s8", "cmsis_nn.arm_convolve_wrapper_s16"


def write_library(folder, release, prefix="arm_", *, with_pad=False):
    """With a header of its own, which has only what that release has."""
    source = f"#define RELEASE {release}\n" + (DATA / "older.c").read_text()
    source = source if with_pad else source.partition("/* No release")[0]
    source = re.sub(r"\barm_(?!nnfunctions|fully_connected_s8_get)", prefix, source)
    types = (OURS / "arm_nn_types.h").read_text()
    types = types.replace("cmsis_nn_bias_data", "unused") if release < 6 else types
    heads = re.findall(r"^(?:#(?:if|elif|endif).*|int(?:32_t)? \w+\([^)]*\))", source, re.MULTILINE)
    header = types + "".join(f"{head}{'' if head[0] == '#' else ';'}\n" for head in heads)
    (folder / "include").mkdir()
    (folder / "include" / "arm_nnfunctions.h").write_text(header.replace("RELEASE", str(release)))
    (folder / "library.c").write_text(source)


def configure(folder, **tables):
    implementation = {"apis": ["cmsis_nn"], "sources": ["library.c"], "include": ["include"]}
    text = tomli_w.dumps({"implementation": implementation, **tables})
    (folder / "npucheck.toml").write_text(text)


@pytest.mark.parametrize("release", [4, 5, 6])
def test_each_release_is_called_in_its_own_way(tmp_path, release):
    write_library(tmp_path, release)
    configure(tmp_path)
    only = [DENSE, f"{WIDE}.succeeds", f"{WIDE}.reads-in-bounds", "cmsis_nn.arm_vector_sum_s8"]
    done, report, results = quick_run(
        tmp_path, "-j1", "--reduce-for=0", *(f"--only={each}" for each in only)
    )
    assert f"release = {release}, since" in done.stdout + done.stderr
    assert report["apis"][0]["profile"]["release"] == release
    assert not failing(results)
    verdicts = [f"{DENSE}.values", f"{DENSE}.filter-offset", "cmsis_nn.arm_vector_sum_s8.values"]
    later = "pass" if release == 6 else "not-applicable"
    assert [results[name]["verdict"] for name in verdicts] == ["pass", later, later]
    if release < 6:
        assert results[f"{WIDE}.succeeds"]["verdict"] == "pass"
        assert results[f"{WIDE}.reads-in-bounds"]["verdict"] == "pass"
        assert results[f"{WIDE}.groups"]["verdict"] == "not-applicable"


@pytest.mark.long
def test_init_finds_a_port_and_one_misfit_does_not_stop_the_rest(tmp_path):
    write_library(tmp_path, 5, "acme_", with_pad=True)
    said = []
    assert init_command(tmp_path / "npucheck.toml", said.append) == 0, said
    tables = tomllib.loads((tmp_path / "npucheck.toml").read_text())
    assert tables["profile"] == {
        "cmsis_nn": {"prefix": "acme_", "unrenamed": ["arm_fully_connected_s8_get_buffer_size"]}
    }
    assert "first small call of acme_convolve_wrapper_s16 fails" in "\n".join(said)
    _, report, results = quick_run(tmp_path, "-j1", f"--only={DENSE}", "--only=cmsis_nn.arm_pad")
    assert results[f"{DENSE}.values"]["verdict"] == "pass"
    pad = results["cmsis_nn.arm_pad_s8.values"]
    assert pad["verdict"] == "not-tested"
    assert re.match("acme_pad_s8 cannot be called: .* your header .*pointer type", pad["reason"])
    assert any(each.startswith("acme_pad_s8 is not tested") for each in report["notices"])
    lacking = results["cmsis_nn.arm_softmax_s8.values"]["reason"]
    assert lacking == "the implementation has no acme_softmax_s8"


@pytest.mark.long
def test_a_function_that_does_not_link_is_left_out_unless_none_does(tmp_path):
    write_library(tmp_path, 5)
    configure(tmp_path)
    library, header = tmp_path / "library.c", tmp_path / "include" / "arm_nnfunctions.h"
    relu = "void arm_relu6_s8(int8_t *data, uint16_t size)"
    lacking = f"extern int8_t table[];\n{relu} {{ *data = table[size]; }}\n"
    header.write_text(f"{header.read_text()}{relu};\n")
    library.write_text(library.read_text() + lacking)
    only = f"--only={DENSE}.values", "--only=cmsis_nn.arm_relu6_s8"
    _, _, results = quick_run(tmp_path, "-j1", "--no-guide", *only)
    assert results[f"{DENSE}.values"]["verdict"] == "pass"
    left_out = results["cmsis_nn.arm_relu6_s8.values"]
    assert left_out["verdict"] == "not-tested"
    assert "it needs table, which no file in `sources` defines" in left_out["reason"]

    library.write_text(f"#include <stdint.h>\n{lacking}")
    done = npucheck("build", cwd=tmp_path)
    assert done.returncode == 2
    assert "undefined reference to `table'" in done.stderr


def test_a_name_or_two_alike_make_no_port(tmp_path):
    (tmp_path / "a.c").write_text("int my_fully_connected_s8(int a) { return a; }")
    (tmp_path / "b.c").write_text("int my_pad_s8(int a) { return a; } int my_softmax_s8(int a) {}")
    assert init_command(tmp_path / "npucheck.toml", print) == 0
    assert "prefix" not in (tmp_path / "npucheck.toml").read_text()


def test_a_stated_release_wins_and_an_export_follows_the_header(tmp_path):
    write_library(tmp_path, 5)
    configure(tmp_path, profile={"cmsis_nn": {"release": 6}})
    assert load_config(tmp_path).with_defines("sim", []).profile("cmsis_nn").release == 6
    configure(tmp_path)
    npucheck("export-agent", "agent", cwd=tmp_path)
    assert "cmsis_nn_bias_data" not in (tmp_path / "agent/bindings/cmsis_nn.c").read_text()


def test_batches_of_a_pool_came_with_v6():
    kernel, dice = API.scopes["arm_max_pool_s8"].kernel, Dice(0, 1024)
    drawn = [draw_case(kernel, Profile(release=5), dice) for _ in range(30)]
    assert {len(case.args["x"]) for case in drawn} == {1}
    batched = draw_case(kernel, Profile(release=6), dice, {"n": 2})
    with pytest.raises(PreconditionError, match="release"):
        API.require_defined(batched.with_args({}), Profile(release=5))
