"""The C that calls pairs of size queries, in the agent."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from npucheck.apis.cmsis_nn._sizes import CORES, Pair
from npucheck.kernel import Scalar, Scratch, Value
from npucheck.kernel._c_call import CallWriter
from npucheck.kernel._kernel import Kernel
from npucheck.search._parameters import Tensor

# Operations, beyond those of every declared API. The first gives 1 + a place in CORES, or 0.
WHICH_CORE, ASK_PAIR = 32, 33

_BINDING = """\
#define npucheck_bind_cmsis_nn npucheck_bind_cmsis_nn_kernels
{kernels}
#undef npucheck_bind_cmsis_nn

static bool npucheck_ask_pair(void)
{{
    uint32_t npucheck_word[NPUCHECK_MAX_WORDS];

    for (size_t npucheck_index = 0; npucheck_index < NPUCHECK_MAX_WORDS; npucheck_index++) {{
        npucheck_word[npucheck_index] = npucheck_take();
    }}
{pairs}
    (void)npucheck_word;
    return false;
}}

bool npucheck_bind_cmsis_nn(struct npucheck_call *npucheck_call);
bool npucheck_bind_cmsis_nn(struct npucheck_call *npucheck_call)
{{
    if (npucheck_call->operation == {which_core}) {{
{core}
        return true;
    }}
    if (npucheck_call->operation == {ask_pair}) {{
        return npucheck_ask_pair();
    }}
    return npucheck_bind_cmsis_nn_kernels(npucheck_call);
}}
"""


class _QueryWriter(CallWriter):
    prefix = "npucheck_"

    def __init__(self, kernel: Kernel, pair: Pair, spellings: Iterable[object]) -> None:
        super().__init__(kernel)
        self._spellings = dict(zip(pair.numbers, spellings, strict=True))
        own, other = pair.symbols
        if other != own:  # A port's header may leave it out.
            self.lines.append(f"extern __typeof__({own}) {other};")
        self.queries = [self.call(query.symbol, query.args) for query in (pair.own, pair.other)]

    def number(self, argument: Scalar | Value) -> str:
        return str(self._spellings[argument])

    def pointer(self, buffer: Tensor | Scratch) -> str:
        raise TypeError(f"a size query cannot take {buffer.name}")

    def size(self, buffer: Tensor | Scratch) -> str:
        return self.pointer(buffer)


def binding_with_sizes(kernels_binding: str, pairs: Sequence[tuple[Kernel, Pair]]) -> str:
    """A pair goes by its place in `pairs`."""
    gives = {core: f"        npucheck_give({place});" for place, core in enumerate(CORES, 1)}
    return _BINDING.format(
        kernels=kernels_binding,
        pairs="\n".join(_branch(place, *entry) for place, entry in enumerate(pairs)),
        core=_by_core(gives, "        npucheck_give(0);"),
        which_core=WHICH_CORE,
        ask_pair=ASK_PAIR,
    )


def _branch(place: int, kernel: Kernel, pair: Pair) -> str:
    words = (f"(int32_t)npucheck_word[{index + 1}]" for index in range(len(pair.numbers)))
    writer = _QueryWriter(kernel, pair, words)
    lines = [*writer.lines, *(f"npucheck_give((uint32_t){query});" for query in writer.queries)]
    linked = " && ".join(f"NPUCHECK_HAS_{symbol}" for symbol in (kernel.symbol, *pair.symbols))
    branch = f"if (npucheck_word[0] == {place}) {_block([*lines, 'return true;'])}"
    return f"#if {linked}\n{textwrap.indent(branch, '    ')}\n#endif"


def _by_core(texts: Mapping[str, str], otherwise: str) -> str:
    branches = "\n#el".join(f"if {holds}\n{texts[core]}" for core, holds in CORES.items())
    return f"#{branches}\n#else\n{otherwise}\n#endif"


def _block(lines: Sequence[str]) -> str:
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"
