"""Made-up reports that use every part of the format, to test what is drawn from them."""

from npucheck.report._json import report_json
from npucheck.report._model import Report

CASE = "cases/process.quantize.close.jsonl"
PROGRAM = "cases/process.quantize.close.c"
CASE_FILES = {CASE: '{"call": "syn_preprocess_quantize_int8"}\n', PROGRAM: "int main(void);\n"}
HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(2)> \"'&amp; ]]> [red]x[/bold] {{7*7}} "
    "| `a` **b** [c](https://example.invalid) @d \x00\x1b[2J\x07\x9b\u202e\ufffe\r\n\n# é"
)


def requirement(name, verdict="pass", level="MUST", **more):
    return {
        "id": name,
        "api": name.partition(".")[0],
        "level": level,
        "text": f"For `x < 1`, the statement about {name.rpartition('.')[2]} holds.",
        "source": "The vendor's header",
        "verdict": verdict,
        "cases": 120 if verdict in ("pass", "fail", "waived") else 0,
        **more,
    }


def picture(role, values, shape=None, **more):
    return {
        "title": "input" if role == "input" else "output",
        "role": role,
        "dtype": "int8",
        "shape": shape or [len(values)],
        "values": [str(value) for value in values],
        **more,
    }


def failed(name, message, verdict="fail", level="MUST", reason=None, **failure):
    case = f"cases/{name}.jsonl"
    failure = {
        "message": message,
        "calls": [f"syn_{name.split('.')[1]}(input=[0.25, 0.875, -3.0], scale=0.5)"],
        "size": 3,
        "size_unit": "elements",
        "replay": f"npucheck replay {case} --target sim",
        **failure,
    }
    more = {"failed_cases": 7, "counterexample": case, "failure": failure, "reason": reason}
    return requirement(name, verdict, level, **more)


def report(requirements, verdict="conforms", **changes):
    moves = [("OFF", "init", "IDLE", 90), ("IDLE", "deinit", "OFF", 40)]
    moves += [("IDLE", "invoke", "BUSY", 70), ("BUSY", "done", "IDLE", 70)]
    moves += [("BUSY", "fault", "ERROR", 0), ("IDLE", "load_model", "IDLE", 55)]
    transitions = [
        dict(zip(("source", "event", "destination", "cases"), move, strict=True)) for move in moves
    ]
    apis = [
        {
            "name": name,
            "title": f"The {name} API",
            "cases": 1200,
            "profile": {"limit": 16},
            "transitions": transitions if name == "npu_hal" else [],
        }
        for name in dict.fromkeys(each["api"] for each in requirements)
    ]
    fields = {
        "verdict": verdict,
        "cases": 1200 * len(apis),
        "seconds": 4.2,
        "started": "2026-01-02T03:04:05Z",
        "command": "npucheck run --target sim --effort quick --seed 7",
        "folder": ".",
        "seed": 7,
        "effort": "quick",
        "implementation": {"name": "my-port", "revision": "1a2b3c4", "source_hash": "5d" * 32},
        "build": {"id": "9f" * 8, "compiler": "gcc 12.2.0", "flags": ["-std=c11", "-g"]},
        "target": {"name": "sim", "nature": "simulated", "description": "A host process"},
        "versions": {"npucheck": "0.1.0"},
        "apis": apis,
        "requirements": requirements,
    }
    return Report.model_validate(fields | changes)


def cost(count=1000, **changes):
    fields = {"api": "process", "function": "softmax", "workload": "10 classes"}
    return fields | {"count": count, "unit": "instructions", "stack_bytes": 64} | changes


def passing(**changes):
    names = ("npu_hal.init.ok", "process.quantize.close", "process.softmax.sum")
    return report([requirement(name) for name in names], **changes)


def failing():
    """Has every verdict, and every kind of picture."""
    roles = {"cell_roles": "yyyyyAAAxAAAxyyyy...", "shape": [5, 4], "wrong": [8]}
    padded = [7 * (role == "A") for role in roles["cell_roles"]]
    ramp = [n * n % 50 for n in range(32)]
    window = {"shape": [300], "start": 240, "wrong": [16]}
    crash = {"kind": "memory", "what": "write past output", "function": "nms", "file": "nms.c"}
    crash |= {"line": 42, "fault_status": ["MemManage: DACCVIOL"], "log": ["boot", "sorting"]}
    requirements = [
        requirement("npu_hal.init.ok"),
        requirement("npu_hal.init.state", level="OPEN", choices={"says IDLE": 120}),
        requirement("npu_hal.invoke.error", "not-tested", reason="The hook is missing."),
        requirement("npu_hal.invoke.async", "not-applicable", reason="The profile has no async."),
        failed(
            "process.topk.ties",
            "output[256] is 0, expected 6",
            level="SHOULD",
            intermittent=True,
            pictures=[
                picture("expected", ramp, **window),
                picture("actual", [*ramp[:16], 0, *ramp[17:]], **window),
            ],
        ),
        failed(
            "process.quantize.close",
            "output[1] is 1, expected 2",
            standalone=PROGRAM,
            pictures=[
                picture("input", [0.25, 0.875, -3.0], dtype="float32"),
                picture("expected", [1, 2, -6], wrong=[1]),
                picture("actual", [1, 1, -6], wrong=[1]),
            ],
        ),
        failed("process.nms.in-bounds", "write past output", crash=crash),
        failed("process.resize.signed", "output[0] is 5", "waived", reason="Mended in 0.5."),
        requirement("process.softmax.sum", tolerance_used=0.25, functions=["syn_soft_maximum"]),
        requirement("process.mfcc.close", "not-implemented", reason="mfcc is not linked."),
        requirement("process.mfcc.finite", "not-implemented", reason="mfcc is not linked."),
        requirement("process.argmax.first", "error", reason="The test broke."),
        failed(
            "tidl.layer.x-padding",
            "output[2, 0] is 9, expected 0",
            pictures=[
                picture("expected", padded, **roles),
                picture("actual", [*padded[:8], 9, *padded[9:]], **roles),
            ],
        ),
    ]
    coverage = {"file": "nms.c", "lines": 40, "lines_reached": 36, "missed_lines": [3, 4, 5, 9]}
    return report(
        requirements,
        "fails",
        waivers=[
            {
                "requirement": "process.resize.signed",
                "reason": "Mended in 0.5.",
                "status": "applied",
            },
            {"requirement": "process.softmax.sum", "reason": "Old.", "status": "matches-nothing"},
        ],
        notices=["nms.c:7: signed integer overflow"],
        costs=[cost(), cost(5400, function="nms", workload="16 boxes", code_bytes=812)],
        coverage=[coverage | {"branches": 0, "branches_reached": 0}],
    )


def change(kind, **more):
    fields = {"kind": kind, "function": "nms", "requirement": "process.nms.x", "calls": 3}
    return fields | {"before": "passes", "now": "returned -1"} | more


def stopped():
    results = [
        requirement("npu_hal.init.ok"),
        requirement("process.softmax.sum", "not-tested", reason="the run stopped early"),
    ]
    return report(
        results,
        "incomplete",
        target=target("qemu-m4"),
        incomplete_reason="the link was lost: the process exited with status 1",
        skipped=[{"function": "nms", "judged": 1, "reasons": {"too large": 80}, "too_few": True}],
        unchecked_functions=["nn_lstm", "nn_svdf"],
        against={
            "name": "main",
            "commit": "1a2b" * 10,
            "calls": 900,
            "notes": ["That revision lacks nms, so any failure there is new."],
            "changes": [
                change("fixed", before="y[0] is 1, expected 2", now="passes"),
                change("newly-wrong", failure=failed("process.nms.x", "returned -1")["failure"]),
            ],
        },
    )


def target(name):
    nature = "simulated" if name == "sim" else "emulated"
    return {"name": name, "nature": nature, "description": f"A {name}"}


def crash(function, line, kind="memory"):
    return {"kind": kind, "what": "a read", "function": function, "file": "k.c", "line": line}


def library(name, passing=90):
    """Some of its requirements fail on every target, and some only on qemu-m55."""
    results = [requirement(f"nn.kernel_{n // 10}.rule-{n % 10}") for n in range(passing)]
    blocked = {"reason": "It is hidden.", "blocked_by": ["nn.add.values"]}
    results += [
        failed("nn.add.values", "out[0] is 1, expected 2", calls=["add(x)"]),
        requirement("nn.add.null-bias", "not-tested", source="The porting guide", **blocked),
        *(requirement(f"nn.gap_{n}.rule", "not-tested", reason="No hook.") for n in range(30)),
    ]
    for each in ("conv", "depthwise_convolution_wrapper_s16"):
        stray = {"crash": crash("multiply", 7), "calls": [f"{each}(x)"], "level": "SHOULD"}
        fails = failed(f"nn.{each}.reads", "read at offset 16 of x", **stray)
        results.append(fails if name == "qemu-m55" else requirement(fails["id"], level="SHOULD"))
    costs = [cost(100 * len(name) + n, function=f"f{n}", code_bytes=2000 + n) for n in range(30)]
    costs[0] |= {"stack_bytes": None, "stack_under": 28}
    return report(results, "fails", target=target(name), costs=costs * (name != "sim"))


def layer(index, *broken, **more):
    failures = [{"requirement": name, "verdict": "fail", "cases": 2} for name in broken]
    fields = {"index": index, "operator": "CONV_2D", "inputs": ["int8[1, 4]"], "cases": 9}
    fields |= {"verdict": "fail" if broken else "pass", "failures": failures}
    return fields | {"cost": 500, "stack_bytes": 96, "scratch_bytes": 32} | more


def of_a_model(*layers, name="qemu-m55", sha256="ab"):
    broken = dict.fromkeys(each["requirement"] for row in layers for each in row["failures"])
    results = [requirement("nn.conv.no-hang"), *(failed(each, f"{each} is off") for each in broken)]
    model = {"file": "net.tflite", "sha256": sha256, "cost_unit": "instructions", "layers": layers}
    return report(results, "fails" if broken else "conforms", target=target(name), model=model)


def hostile():
    """`failing`, with markup and control characters in all the text that is not ours."""
    free_text = {"reason", "message", "what", "function", "file", "replay", "command", "revision"}
    free_text |= {"calls", "log", "fault_status", "notices", "flags", "description", "compiler"}
    free_text |= {"text", "source", "title", "workload", "functions"}

    def spoil(value, key=None):
        if isinstance(value, dict):
            return {name: spoil(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [spoil(each, key) for each in value]
        return HOSTILE if key in free_text and value else value

    fields = spoil(failing().model_dump())
    fields["implementation"]["name"] = fields["target"]["name"] = HOSTILE
    fields["incomplete_reason"] = fields["apis"][0]["profile"]["name"] = HOSTILE
    return Report.model_validate(fields)


def save(report, folder):
    """Only what a site is made from, which is quicker than writing every format."""
    (folder / "cases").mkdir(parents=True)
    for name, text in {"report.json": report_json(report), **CASE_FILES}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder
