"""Fills a template into one file that needs nothing else, and may load nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reltask.support.pages.grid import format_cell


def render(package: str, template: str, **values: Any) -> str:
    """The template lies in the folder `templates` of `package`, and may use those beside this file."""
    return _environment(package).get_template(template).render(values)


def picture(stem: Path) -> dict[str, str]:
    """A figure in both of its formats, as addresses that hold the file."""
    kinds = {"png": "image/png", "pdf": "application/pdf"}
    return {own: embedded(stem.with_suffix(f".{own}").read_bytes(), kind) for own, kind in kinds.items()}


def embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("reltask.support.pages")]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(cell=format_cell, anchor=lambda name: "experiment-" + quote(name, safe=""))
    style, script = (
        (files("reltask.support.pages") / "templates" / name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
    policy = f"default-src 'none'; img-src data:; style-src {_source(style)}; script-src {_source(script)}"
    environment.globals.update(style=Markup(style), script=Markup(script), policy=policy)
    return environment


def _source(code: str) -> str:
    """How a content security policy names one inline block."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
