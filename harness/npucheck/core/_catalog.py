"""The APIs that a configuration can speak of."""

import importlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from npucheck.core._api import Api

# The one list to edit when adding an API. Its three homes are found by its name.
API_NAMES = (
    "npu_hal",
    "process",
    "pooling",
    "mask",
    "tidl",
    "dsp",
    "cmsis_nn",
    "pipeline",
    "tflite",
)


def api_named(name: str) -> Api[Any]:
    """A built-in API."""
    api: Api[Any] = importlib.import_module(f"npucheck.apis.{name}._api").API
    return api


class Catalog(Mapping[str, Api[Any]]):
    """The built-in APIs, each loaded when it is first wanted, and then the user's `own`."""

    def __init__(self, own: Iterable[Api[Any]] = ()) -> None:
        self._own = {api.name: api for api in own}

    def __getitem__(self, name: str) -> Api[Any]:
        return api_named(name) if name in API_NAMES else self._own[name]

    def __contains__(self, name: object) -> bool:
        return name in API_NAMES or name in self._own

    def __iter__(self) -> Iterator[str]:
        return iter((*API_NAMES, *self._own))

    def __len__(self) -> int:
        return len(API_NAMES) + len(self._own)

    def of_call(self, call: str, among: str | None = None) -> Api[Any] | None:
        """A user's own declaration of a symbol comes before a built-in one."""
        names = [among] if among else [*self._own, *API_NAMES]
        return next((self[name] for name in names if call in self[name].calls), None)
