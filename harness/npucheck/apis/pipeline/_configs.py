"""A stage's config inside a step: in case files, on the wire and in reduction."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from npucheck.apis.process._configs import CONFIGS
from npucheck.apis.process._stage import Config, single
from npucheck.kernel._schema import table_of, type_of
from npucheck.shrink._point import plainer_scalars

# These change only together with the input.
_TIED = ("channels", "frame_len")


def config_schema(call: str) -> Any:
    fields: dict[str, tuple[Any, Any]] = {}
    for key, member in CONFIGS.get(call, {}).items():
        if isinstance(member, list):
            length = Field(min_length=len(member), max_length=len(member))
            fields[key] = Annotated[list[float], length], ...
        else:
            fields[key] = type_of(member), ...
    return table_of(fields) if fields else None


def config_words(call: str, config: Config) -> Iterator[int]:
    for key, member in CONFIGS[call].items():
        is_list = isinstance(member, list)
        ctype = member[0].ctype if isinstance(member, list) else member.ctype
        for each in config[key] if is_list else [config[key]]:
            yield from ctype.words(single(each) if ctype.is_float else each)


def plainer_configs(call: str, config: Config) -> Iterator[Config]:
    for key, member in CONFIGS[call].items():
        value = config[key]
        if isinstance(member, list):
            for place, item in enumerate(value):
                for plainer in plainer_scalars(member[place], item):
                    yield {**config, key: [*value[:place], plainer, *value[place + 1 :]]}
        elif value and key not in _TIED:
            yield from ({**config, key: plainer} for plainer in plainer_scalars(member, value))
