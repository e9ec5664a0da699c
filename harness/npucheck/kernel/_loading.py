"""A user's file of declarations. Only a configuration can name one, and never a case file."""

import re
import sys
import types
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import SetupError
from npucheck.kernel._api import DeclaredApi, declare_api
from npucheck.kernel._family import DECLARED
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._presence import require_present
from npucheck.kernel._recheck import Recheck
from npucheck.kernel._signature import check_signatures
from npucheck.kernel._trial import try_out
from npucheck.search._deadline import Overdue, call_in_time
from npucheck.search._origin import Origin

_LARGEST_FILE = 1 << 20
_SECONDS_TO_LOAD = 30


def load_declarations(path: Path, shown: str) -> DeclaredApi:
    """`shown` is the file's name in messages and reports. Raises SetupError."""
    if path.stat().st_size > _LARGEST_FILE:
        raise SetupError(f"{shown}: larger than 1 MB, so it is not a file of declarations")
    return _load(path.resolve(), shown, path.read_bytes())


@lru_cache(maxsize=16)
def _load(path: Path, shown: str, source: bytes) -> DeclaredApi:
    """Cached, since all who read one configuration must mean the same objects by a requirement."""
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    if name in API_NAMES:
        raise SetupError(f"{shown}: '{name}' is the name of a built-in API. Rename the file.")
    kernels = _run(path, shown, source)
    if not kernels:
        raise SetupError(
            f'{shown} declares no kernel. Add a line like FAMILY.kernel("my_function").'
        )
    api = declare_api(name, f"The kernels in {path.name}", kernels, document=path.name)
    afresh = cache(lambda: {kernel.symbol: kernel for kernel in _run(path, shown, source)})
    for scope in api.scopes.values():
        try_out(scope)
        scope.recheck = Recheck(afresh)
    every_kernel = [scope.kernel for scope in api.scopes.values()]
    return replace(api, check_image=partial(_check_image, every_kernel))


def _check_image(kernels: Sequence[Kernel], image: bytes, linked: Collection[str]) -> None:
    require_present(kernels, linked, image)
    check_signatures([kernel for kernel in kernels if kernel.symbol in linked], image)


def _run(path: Path, shown: str, source: bytes) -> list[Kernel]:
    if b"\0" in source:
        line = source.partition(b"\0")[0].count(b"\n") + 1
        raise Origin(shown, line).mistake("a zero byte, as in UTF-16. Save the file as UTF-8")
    module = types.ModuleType(f"npucheck_declarations_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    kernels: list[Kernel] = []
    token = DECLARED.set(kernels)
    sys.path.insert(0, str(path.parent))
    imported = set(sys.modules)
    try:
        code = compile(source, shown, "exec", dont_inherit=True)
        call_in_time(partial(exec, code, vars(module)), {}, float, _SECONDS_TO_LOAD)
    except SetupError:
        raise
    except Overdue as error:
        problem = f"loading it did not end within {error.seconds:.0f} s. Do slow work in a function"
        raise Origin(shown, 1).reached_by(error).mistake(problem) from None
    except SyntaxError as error:
        file = shown if error.filename in (None, shown) else Path(error.filename).name
        raise Origin(file, error.lineno or 1).mistake(f"not valid Python: {error.msg}") from None
    except (Exception, SystemExit) as error:
        raise Origin(shown, 1).raised("loading it", error) from None
    finally:
        DECLARED.reset(token)
        _forget_neighbours(path.parent, set(sys.modules) - imported)
        with suppress(ValueError):
            sys.path.remove(str(path.parent))
    return kernels


def _forget_neighbours(folder: Path, names: set[str]) -> None:
    """Another file of declarations may have other neighbours of the same names."""
    for name in names:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        top = folder / name.partition(".")[0]
        if file == top.with_suffix(".py") or file.is_relative_to(top):
            del sys.modules[name]
