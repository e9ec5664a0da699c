"""npucheck's own adapters, which are built as part of the code under test."""

from collections.abc import Callable
from dataclasses import replace

from npucheck.config._config import Config
from npucheck.config._sources import Sources
from npucheck.config._user_paths import CPP
from npucheck.core._cache import digest, store
from npucheck.core._client import AdapterSource

# A runtime for firmware is built so, and then has no type information to link with.
_PLAIN_CPP = ("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics")


def adapters_of(config: Config) -> list[AdapterSource]:
    apis = config.implementation.apis
    return [each for api in apis if (each := config.apis[api].client._adapter(config.profile(api)))]


def _in_the_cache(adapter: AdapterSource) -> str:
    text = adapter.text.encode()
    return str(store(f"headers/{digest(text)}/{adapter.name}", text))


def with_adapters(
    sources: Sources, config: Config, path_of: Callable[[AdapterSource], str] = _in_the_cache
) -> Sources:
    """Each gets the flags of a source in its own language, or else those of a library."""
    for adapter in adapters_of(config):
        path, is_cpp = path_of(adapter), adapter.name.endswith(CPP)
        lenders = [name for name in sources.compiled if (name in sources.cpp) == is_cpp]
        lender = min(lenders or sources.files or [""], key=lambda name: "interpreter" not in name)
        sources = replace(
            sources,
            files=[*sources.files, path],
            cpp={*sources.cpp, *[path] * is_cpp},
            ldflags=[*sources.ldflags, *(f"-Wl,--wrap={name}" for name in adapter.wraps)],
            own_flags=sources.own_flags
            | {path: [*_PLAIN_CPP * is_cpp, *sources.own_flags.get(lender, [])]},
            adapters=[*sources.adapters, path],
        )
    return sources
