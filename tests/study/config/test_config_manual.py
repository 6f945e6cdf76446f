"""config/README.md lists every key with the default and range that the schema gives it."""

import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from reltask.study.config import schema
from reltask.study.problems.kinds import KINDS, settings_model

SECTIONS = {
    "Top level": schema.TopSection,
    "corpora": schema.CorporaSection,
    "A method": schema.MethodSection,
    "An experiment": schema.ExperimentSection,
    "figure": schema.FigureSection,
    "robustness": schema.RobustnessSection,
    "A range of robustness": schema.RangeSection,
    "An experiment of robustness": schema.SweptSection,
    **{f"kind: {kind}": settings_model(kind) for kind in KINDS},
}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def table_of(model):
    lines = ["| Key | Default | Range |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if field.is_required():
            shown = "required"
        else:
            shown = (
                ""
                if isinstance(default, BaseModel) or default in (None, "", {}, [])
                else f"`{json.dumps(default)}`"
            )
        bounds = [
            f"{sign} {getattr(limit, kind):,.12g}"
            for kind, sign in BOUNDS.items()
            for limit in field.metadata
            if hasattr(limit, kind)
        ]
        lines.append(f"| `{name}` | {shown} | {', '.join(bounds)} |")
    return "\n".join(lines)


@pytest.mark.parametrize("section", SECTIONS)
def test_the_manual_has_the_schemas_table(section):
    manual = (Path(__file__).parents[3] / "config/README.md").read_text(encoding="utf-8")
    table = manual.partition(f"### {section}\n\n")[2].partition("\n\n")[0].strip()
    without_meanings, meanings = re.subn(r"[^|\n]{3,}\|$", "", table, flags=re.MULTILINE)
    assert without_meanings == table_of(SECTIONS[section]) and meanings == len(table.splitlines())
