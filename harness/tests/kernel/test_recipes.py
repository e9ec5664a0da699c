"""Tensors that do not cross the link: recipes, kept inputs and digests."""

import math
import struct
import zlib
from contextlib import contextmanager

import numpy as np
import pytest

from bench.rig.command import run
from models.dense import dense
from npucheck.config._config import load_config
from npucheck.core._case import Case
from npucheck.kernel import Input
from npucheck.search._contents import banded_layers, draw_tensor
from npucheck.search._dice import Dice
from npucheck.search._float_bits import KINDS, FloatBits
from npucheck.session._session import Session
from npucheck.wire._calls import Buffer, Call, decode_reply
from npucheck.wire._hello import PROTOCOL
from npucheck.wire._recipes import Choice, Listed, Spread, cook, recipe_of
from tflite_builder import build
from tools.proof.planting import plant
from tools.proof.uart import behind_a_port

TYPES = ["int8_t", "uint8_t", "int16_t", "int32_t", "uint32_t", "int64_t", "float", "double"]
DECLARATIONS = f"""
from npucheck.kernel import Family, Input, Output
for ctype in {TYPES}:
    args = [Input("x", ctype, "n"), Output("y", ctype, "n", may_be="x"), "n"]
    Family(axes="n", args=args, reference=lambda x: x, tolerance=0).kernel(f"copy_{{ctype}}")
args = [Input("x", "int8_t", "n"), Input("w", "int8_t", "n"), Output("y", "int8_t", "n"), "n"]
for name in ("mix", "mix_wrong_when_long", "mix_and_spoil", "mix_and_spoil_once"):
    Family(axes="n", args=args, reference=lambda x, w: x ^ w).kernel(name)
"""
SOURCE = """
#include <stdint.h>
#include <string.h>
#define COPY(T) void copy_##T(const T *x, T *y, int32_t n) { memmove(y, x, n * sizeof *x); }
#define MIX const int8_t *x, const int8_t *w, int8_t *y, int32_t n
void mix(MIX) { while (n--) y[n] = x[n] ^ w[n]; }
void mix_wrong_when_long(MIX) { mix(x, w, y, n); if (n > 4000) y[4000] ^= 1; }
void mix_and_spoil(MIX) { mix(x, w, y, n); *(int8_t *)w ^= 1; }
void mix_and_spoil_once(MIX) { static int calls; (calls++ ? mix : mix_and_spoil)(x, w, y, n); }
""" + "\n".join(f"COPY({ctype})" for ctype in TYPES)
CONFIGURATION = """
[implementation]
name = "copies"
apis = ["copies.py"]
sources = ["*.c"]
[targets.sim]
"""
INT8 = np.dtype(np.int8)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    (folder / "copies.py").write_text(DECLARATIONS)
    (folder / "copies.c").write_text(SOURCE)
    (folder / "npucheck.toml").write_text(CONFIGURATION)
    with behind_a_port(folder / "npucheck.toml") as port:
        yield folder, port


@contextmanager
def connected(board):
    config = load_config(board[0])
    config.targets["serial"] = config.target("serial").model_copy(update={"port": board[1]})
    with Session(config, "serial", None) as session:
        yield session


def cost_and_result(session, call, **args):
    before = session.carried
    result = session.run(Case(call, args))
    return session.carried - before, result


def noise(count, seed=1):
    return np.random.default_rng(seed).integers(-128, 128, count, np.int8)


@pytest.mark.parametrize("ctype", TYPES)
def test_the_agent_makes_every_kind_of_input_as_numpy_does(board, ctype):
    dice, tensor, costs = Dice(1, 0), Input("x", ctype, "n"), []
    with connected(board) as session:
        for _ in range(120):
            x = draw_tensor(tensor, (dice.count(3000),), dice)
            in_place = dice.chance(0.3)
            cost, result = cost_and_result(session, f"copy_{ctype}", x=x, in_place=in_place)
            assert result.keys() == {"y"}
            assert result["y"].tobytes() == x.tobytes()
            costs.append(cost)
        assert not session.link.notices
    assert ctype in ("int64_t", "double") or max(costs) < 150


def test_the_agent_makes_bands_and_floats_by_their_bits_as_numpy_does(board):
    dice, dtype = Dice(4, 0), np.dtype(np.float32)
    with connected(board) as session:
        for kind in (*KINDS, "rectified", "bands") * 6:
            shape = (dice.between(1, 4), dice.count(30), dice.between(40, 70))
            if kind == "bands":
                layers = banded_layers(dice, shape, -999, 999, -4)
            else:
                layers = FloatBits(dtype).layers(dice, kind, shape, 9)
            # The others go beyond the floats that copy_float is declared for.
            ctype = "float" if kind in ("bands", "mixed", "ties") else "uint32_t"
            x = cook(layers, dtype if ctype == "float" else np.dtype("<u4"), (math.prod(shape),))
            cost, result = cost_and_result(session, f"copy_{ctype}", x=x)
            assert result["y"].tobytes() == x.tobytes()
            assert cost < 300
        assert not session.link.notices


@pytest.mark.parametrize(
    ("low", "high"), [(1e-3, 100), (-7, -0.3), (0.1, 0.1), (0, 1e-40), (-3e38, 3e38), (0.3, 0.4)]
)
@pytest.mark.parametrize("ctype", ["float", "double"])
def test_drawn_floats_stay_in_their_range_and_fill_it(ctype, low, high):
    dice, tensor = Dice(2, 0), Input("x", ctype, "n", low, high)
    drawn = np.concatenate([draw_tensor(tensor, (50,), dice) for _ in range(300)])
    assert (drawn.min(), drawn.max()) == (tensor.low, tensor.high)
    assert low == high or len(np.unique(drawn)) > 2000


def test_contents_from_a_table_are_those_that_are_worked_out_each_time():
    layers = [Spread(40_000, -77, 91), Choice(65_535, [3, -5, 9], 99)]
    assert len({cook(layers, INT8, (65_536,)).tobytes() for _ in range(40)}) == 1


def test_what_a_recipe_means_changes_only_with_the_protocol():
    """Flashed agents have it."""
    assert PROTOCOL == 3
    layers = [Spread(70_001, -100, 100), Choice(5, [7, -7], 64), Listed(2, [-128])]
    array = cook(layers, INT8, (70_000,))
    assert recipe_of(array, 100).hex() == "0200e2c508c701920300020a8001040e0d040402ff01"
    assert zlib.crc32(array.tobytes()) == 0xF4BE0616
    floats = cook([Spread(9, -(2**24) + 1, 5, -1, -20, 3)], np.dtype("<f4"), (99,))
    assert zlib.crc32(floats.tobytes()) == 0x84617235


def test_a_part_of_a_cooked_array_does_not_take_its_recipe():
    array = cook([Spread(1, -100, 100)], INT8, (10, 10))
    assert recipe_of(array, 50)
    assert not any(recipe_of(each, 50) for each in (array.T, array[1:], array + 1))


def test_an_output_comes_whole_only_if_it_is_wrong(board):
    x, w = (cook([Spread(seed, -128, 127)], INT8, (30_000,)) for seed in (1, 2))
    with connected(board) as session:
        right_cost, right = cost_and_result(session, "mix", x=x, w=w)
        wrong_cost, wrong = cost_and_result(session, "mix_wrong_when_long", x=x, w=w)
    assert right_cost < 150 < 30_000 < wrong_cost
    assert np.flatnonzero(right["y"] != wrong["y"]).tolist() == [4000]


def test_the_agents_word_that_an_output_is_right_is_not_taken():
    output = Buffer.output("y", 20)
    output.expected = bytes(range(20))
    echoed = struct.pack("<BIiIBiI", 0, 0, 0, 0, 0, -1, zlib.crc32(output.expected))
    with pytest.raises(struct.error):
        decode_reply(Call(0, (), [output]), echoed)


def test_weights_are_sent_once_and_again_only_when_the_agent_has_lost_them(board):
    w = noise(5000)
    with connected(board) as session:

        def cost(call="mix"):
            x = draw_tensor(Input("x", "int8_t", "n"), w.shape, dice)
            spent, result = cost_and_result(session, call, x=x, w=w)
            assert (result["y"] == x ^ w).all()
            assert result.get("changed") == (None if call == "mix" else ["w"])
            return spent // len(w)

        dice = Dice(3, 0)
        assert [cost(), cost(), cost("mix_and_spoil"), cost(), cost()] == [1, 0, 0, 1, 0]
        session.reboot()
        assert [cost(), cost()] == [1, 0]
        assert not session.link.notices


@pytest.mark.parametrize("call", ["mix_and_spoil", "mix_and_spoil_once"])
def test_a_repeated_call_that_spoils_its_input_is_neither_made_again_nor_excused(board, call):
    x, w = (cook([Spread(seed, -128, 127)], INT8, (500,)) for seed in (1, 2))
    with connected(board) as session:
        result = session.run(Case(call, {"x": x, "w": w}, repeat=True))
        assert result["changed"] == ["w"]
        assert not session.link.notices
        assert cost_and_result(session, "mix", x=x, w=w)[0] < 300


@pytest.mark.parametrize(
    "numbers",
    [
        (0, 2, -128, 256, 0),
        (6, 400, 1, 500, 1, 0, 2, -128, 256, 0),  # A box that ends past the buffer.
        (6, 0, 9, 0, 2, -128, 256, 0),  # One with too many axes.
        (6, 0, 2, 2**31, 0, 2**31, 0, 0, 2, -128, 256, 0),  # One that would take hours.
    ],
)
def test_an_agent_that_gets_a_recipe_wrong_accuses_nobody(board, monkeypatch, numbers):
    x = cook([Spread(1, -128, 127)], INT8, (500,))
    monkeypatch.setattr(Spread, "numbers", lambda self, dtype: numbers)
    with connected(board) as session:
        cost, result = cost_and_result(session, "copy_int8_t", x=x)
        assert result.keys() == {"y"}
        assert (result["y"] == x).all()
        assert cost > 1000
        assert "whole tensors were sent" in session.link.notices.pop()


def test_a_models_weights_cross_the_link_once(tmp_path):
    layer = dense(300, 64)
    (tmp_path / "net.tflite").write_bytes(build(layer))
    # With no rounding stated, the run would first send calls that look for it.
    config = plant(tmp_path, ["cmsis_nn"], profiles={"cmsis_nn": {"rounding": "double"}})
    with behind_a_port(config) as port:
        outcome = run(tmp_path, "--target=serial", f"--port={port}", "--model=net.tflite")
    assert outcome.status == 0, outcome.output
    assert outcome.report["cases"] > 20
    assert 64 * 300 < outcome.report["link"]["bytes_sent"] < 2 * 64 * 300


def test_a_bug_in_long_inputs_is_found_cheaply_and_saved_as_plain_data(board):
    folder, port = board
    scope = "copies.mix_wrong_when_long"
    outcome = run(
        *(folder, "--target=serial", f"--port={port}", f"--only={scope}"),
        *("--effort=standard", "--reduce-for=0.5"),
    )
    assert [id for id, verdict in outcome.verdicts.items() if verdict == "fail"] == [
        f"{scope}.values"
    ]
    (case,) = folder.glob(f"**/cases/{scope}.values.jsonl")
    assert case.stat().st_size > 8000
    assert outcome.report["link"]["bytes_received"] < 1_500_000
