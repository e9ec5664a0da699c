"""The binding on the sim, with the runtime's device memory and with the agent's own."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from npucheck.apis.mask._call import as_other
from npucheck.clients.mask import MaskClient
from npucheck.core._paths import FIXTURES
from npucheck.device import BenchError, open_device
from npucheck.oracle import Case
from npucheck.oracle.mask import decode_mask, max_pool2d
from npucheck.wire._calls import Placement
from tools.proof.planting import Edit, listed, plant

X = np.random.default_rng(0).integers(-3, 4, (2, 17, 3, 4)).astype(np.float16)

# Unchecked by the sanitizer, as a card is. The stride's first value picks the misdeed.
MISBEHAVE = Edit(
    file="mask/maxpool.c",
    old="static void run(const aclOpExecutor *plan, uint32_t *plane)\n{",
    new="""
__attribute__((no_sanitize_address)) static void run(const aclOpExecutor *plan, uint32_t *plane)
{
    uint8_t *self = plan->self.storage, *out = plan->out.storage;
    uint8_t *places[] = {self, out - 1, out + 4, plan->mask + 4 * 64, (uint8_t *)(plane + 4)};
    *places[plan->vertical.stride - 1] ^= 1;
""",
)


def configure(folder, *edits, runtime=True, **profile):
    config = plant(folder, ["mask"], edits, {"mask": profile})
    if not runtime:
        (folder / "mask/runtime.c").unlink()
    return config


def square(stride=1):
    window = {"kernelSize": [2], "stride": [stride], "padding": [0], "dilation": [1]}
    values = np.float32([[[1, 2], [4, 3]]])
    return Case("aclnnMaxPool2dWithMask", {"self": values, **window, "ceilMode": False})


@pytest.mark.parametrize("runtime", [True, False])
def test_the_typed_call_agrees_with_the_library(tmp_path, runtime):
    with open_device(configure(tmp_path, runtime=runtime, product="training")) as device:
        client = device.client(MaskClient)
        result = client.max_pool2d_with_mask(X, [2, 3], [1, 2], [1], ceil_mode=True)
        refused = client.max_pool2d_with_mask(X, [2], dilation=[2])
    out, positions = max_pool2d(X, (2, 3), (1, 2), 1, ceil_mode=True)
    assert result["out"].tobytes() == out.tobytes()
    found = decode_mask(
        result["indices"], X.shape, (2, 3), (1, 2), 1, ceil_mode=True, layout="bits"
    )
    assert (found == positions).all()
    assert refused["status"] == "ACLNN_ERR_PARAM_INVALID"


@pytest.mark.parametrize("runtime", [True, False])
def test_stray_writes_are_found_without_a_sanitizer(tmp_path, runtime):
    with open_device(configure(tmp_path, MISBEHAVE, runtime=runtime)) as device:
        unprotected = Placement(protected=False)
        results = [device.run(replace(square(n), placement=unprotected)) for n in range(1, 6)]
    assert [result.get("changed") for result in results] == [["self"], None, None, None, None]
    overruns = [result.get("overrun") for result in results]
    assert overruns == [None, ["out"], ["out"], ["indices"], ["workspace"]]


def test_a_workspace_past_the_profiles_room_is_not_run(tmp_path):
    greedy = Edit(file="mask/prepare.c", old="? plane_bytes :", new="? plane_bytes + 50000 :")
    with open_device(configure(tmp_path / "tight", greedy, runtime=False)) as device:
        assert device.check(square()) == {"noRoom": True, "status": "OK", "workspaceSize": 50016}
    roomy = configure(tmp_path / "roomy", greedy, runtime=False, workspace_bytes=50000)
    with open_device(roomy) as device:
        assert device.check(square())["out"].item() == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("deviceId == 0", "deviceId == 9", r"aclrtSetDevice\(0\) gave 100000.*driver"),
        ("= memalign(ALIGNMENT, size)", "= NULL", "aclrtMalloc gave 200000"),
        ("*stream = NULL;", "return 7;", "aclrtCreateStream .* gave 7"),
    ],
)
def test_a_runtime_that_never_works_is_the_benchs_fault(tmp_path, old, new, words):
    config = configure(tmp_path, Edit(file="mask/runtime.c", old=old, new=new))
    with open_device(config) as device, pytest.raises(BenchError, match=words):
        device.run(square())


@pytest.mark.parametrize(
    ("is_cann", "profile", "owns_its_tail"),
    [
        (True, {}, True),
        (True, {"padded_memory": False}, False),
        (False, {"padded_memory": True}, True),
    ],
)
def test_a_tensor_may_own_the_bytes_that_cann_adds(tmp_path, is_cann, profile, owns_its_tail):
    # `out` has 4 bytes, and so owns 64.
    strays = MISBEHAVE.new.replace("out - 1, out + 4", "out + 63, out + 64")
    config = configure(
        tmp_path, Edit(file=MISBEHAVE.file, old=MISBEHAVE.old, new=strays), **profile
    )
    if is_cann:
        (tmp_path / "mask/soc.c").write_text('const char *aclrtGetSocName(void) { return ""; }')
    with open_device(config) as device:
        overruns = [device.run(square(stride)).get("overrun") for stride in (2, 3)]
    assert overruns == [None if owns_its_tail else ["out"], ["out"]]


def test_the_binding_leaves_headers_that_are_only_for_cpp_alone(tmp_path):
    config = configure(tmp_path)
    (tmp_path / "cann/aclnn").mkdir(parents=True)
    (tmp_path / "cann/aclnn/acl_meta.h").write_text(
        '#include <cstdint>\n#include_next "aclnn/acl_meta.h"\n'
    )
    library = ["cc", "-shared", "-fPIC", f"-I{FIXTURES / 'mask/include'}", "-o", "libcann.so"]
    subprocess.run([*library, *tmp_path.glob("mask/*.c")], cwd=tmp_path, check=True, timeout=120)
    (tmp_path / "mine.cpp").write_text('#include "aclnnop/aclnn_max_pool2d_with_indices.h"\n')
    config.write_text(
        '[implementation]\napis = ["mask"]\nsources = ["*.so", "*.cpp"]\ninclude = ["cann"]\n'
    )
    with open_device(config) as device:
        assert device.check(square())["out"].item() == 4


def test_shared_libraries_link_as_canns_do(tmp_path):
    parts = {"opapi": ["prepare", "maxpool"], "nnopbase": ["descriptors"], "ascendcl": ["runtime"]}
    for library, names in parts.items():
        sources = [FIXTURES / f"mask/sample/{name}.c" for name in names]
        command = ["cc", "-shared", "-fPIC", f"-I{FIXTURES / 'mask/include'}", *sources]
        subprocess.run([*command, "-o", tmp_path / f"lib{library}.so"], check=True, timeout=120)
    config = tmp_path / "npucheck.toml"
    config.write_text('[implementation]\nname = "cann"\napis = ["mask"]\nsources = ["*.so"]\n')
    with open_device(config) as device:
        assert device.check(square())["out"].item() == 4


@pytest.mark.parametrize("runtime", [True, False])
def test_another_executor_lives_between_the_phases(tmp_path, runtime):
    (fault,) = (each for each in listed("faults", ["mask"]) if "one-static-plan" in each.id)
    other = as_other(square().args)
    with open_device(configure(tmp_path, *fault.edits, runtime=runtime)) as device:
        last, overtaken = (
            device.run(square().with_args({"among": {"others": [other], "order": order}}))
            for order in ([1, 0, 0, 1], [0, 1, 0, 1])
        )
    assert last["otherExecutors"] == overtaken["otherExecutors"] == 1
    assert last["out"].item() == 4
    assert overtaken["out"].tobytes() == b"\xcd" * 4
