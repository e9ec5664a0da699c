"""Filling the templates. Every value is escaped and made printable on its way into a page."""

import base64
import hashlib
import html
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from jinja2.ext import Extension
from markupsafe import Markup

from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import BenchError
from npucheck.report import (
    _against,
    _arrays,
    _bugs,
    _costs,
    _diagram,
    _groups,
    _layers,
    _notes,
    _operators,
    _outline,
    _text,
)
from npucheck.report._commands import FROM_WHERE
from npucheck.report._model import Report

_LONE_TAG = re.compile(r"^(\{%[^{}\n]*%\})\n", re.MULTILINE)


def report_page(report: Report, site_index: str | None = None, from_where: str = FROM_WHERE) -> str:
    """`site_index` is the address of the site that the page is part of, if any."""
    return render("report.html", report=report, site_index=site_index, from_where=from_where)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values).strip() + "\n"


class _OneLine(Extension):
    """Leaves out a template's own line breaks and indents, which are much of a large page."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        source = re.sub(r"(?m)^ +", "", source)
        return re.sub(r"\n+", " ", _LONE_TAG.sub(r"\1", source))


class _Compiled(jinja2.BytecodeCache):
    """To compile the templates takes longer than a small run."""

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(bytes.fromhex(recall(self._key(bucket)) or ""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(BenchError):  # A report needs no cache.
            remember(self._key(bucket), bucket.bytecode_to_string().hex())

    def _key(self, bucket: Bucket) -> str:
        """This file's settings, and Jinja's release, have a say in the code too."""
        parts = bucket.key, bucket.checksum, jinja2.__version__, sys.version
        return digest(repr(parts).encode() + Path(__file__).read_bytes())


@cache
def _environment() -> Environment:
    loader = PackageLoader("npucheck.report")
    environment = Environment(
        loader=loader,
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        extensions=[_OneLine],
        bytecode_cache=_Compiled(),
    )
    style, script = (loader.get_source(environment, name)[0] for name in ("page.css", "page.js"))
    environment.globals.update(
        against=_against,
        arrays=_arrays,
        bugs=_bugs,
        costs_of=_costs,
        diagram=_diagram,
        groups=_groups,
        notes=_notes,
        layers=_layers,
        operators=_operators,
        outline=_outline,
        text=_text,
        style=Markup(re.sub(r"(?s)(?:/\*.*?\*/|\s)+", " ", style)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(
        grouped="{:,}".format, printable=_text.printable, prose=_prose, dotted=_dotted
    )
    return environment


def _prose(text: str) -> Markup:
    """A requirement's text, in which backticks mark code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(_text.printable(text))))


def _dotted(text: str) -> Markup:
    """An id, a path or a call, which a narrow screen may break between its names."""
    return Markup(
        re.sub(r"[./(](?=[A-Za-z_]\w)", r"\g<0><wbr>", html.escape(_text.printable(text)))
    )


def _visible(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _text.printable_lines(value)
    return value
