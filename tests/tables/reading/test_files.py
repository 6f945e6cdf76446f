"""A file as people save it gives the clean file's dataset, or one line that names the cause."""

import gzip
import io
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reltask.support.errors import UserError
from reltask.tables.reading import limits
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.questions import without_cells

CLEAN = """\
task,label,age,pressure,smoker
Zürich,yes,63,145.5,never
Zürich,no,41,1120.25,former
Genève,yes,,130,current
Genève,no,55,-1.5,never
Genève,,70,0.125,former
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, TableOptions(**options))

    return read


def assert_is_clean(dataset):
    assert [dataset.task_names[task] for task in dataset.tasks] == ["Zürich"] * 2 + ["Genève"] * 3
    assert dataset.labels.tolist() == [1, 0, 1, 0, -1]
    features = dataset.features.frame().rename(columns=str.lower)
    assert list(features) == ["age", "pressure", "smoker"]
    np.testing.assert_array_equal(features["age"], [63, 41, np.nan, 55, 70])
    assert features["pressure"].tolist() == [145.5, 1120.25, 130, -1.5, 0.125]
    assert features["smoker"].cat.codes.tolist() == [2, 1, 0, 2, 1]


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def relabelled(yes, no):
    return CLEAN.replace(",yes,", f",{yes},").replace(",no,", f",{no},")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("never\n", "never\n\n  \n,,,,\n"),
    "title": "Patients, spring 2024\n\n" + CLEAN,
    "title padded by a spreadsheet": "Patients;;;;\n;;;;\n" + SEMICOLONS,
    "title that names a column": "task,ward survey\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "everything at once": ("Étude\n\n" + SEMICOLONS).replace("\n", "\r\n").encode("cp1252"),
    "stray spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("task,label,age", "TASK,Label,Age"),
    "label case": CLEAN.replace(",yes,", ",Yes ,", 1).replace(",no,", ",NO,", 1),
    "category case": CLEAN.replace("never", "Never", 1),
    "full stops": CLEAN.replace("never", "Never.", 1).replace(",no,", ",No.,", 1),
    "task case": CLEAN.replace("Genève,no", "GENÈVE,no"),
    "TRUE/FALSE": relabelled("TRUE", "FALSE"),
    "1/0": relabelled(1, 0),
    "1/-1": relabelled(1, -1),
    "1.0/0.0": relabelled(1.0, 0.0),
    "+/-": relabelled("+", "-"),
    "NA for missing": CLEAN.replace(",,", ",NA,"),
    "? for missing": CLEAN.replace(",,", ",?,"),
    "all quoted": each_line(CLEAN, lambda line: '"' + line.replace(",", '","') + '"'),
    "separator at each line's end": each_line(CLEAN, lambda line: line + ","),
    "columns reversed": each_line(CLEAN, lambda line: ",".join(line.split(",")[::-1])),
    "row numbers of pandas": FRAME.to_csv(),
    "thousands commas": CLEAN.replace("1120.25", '"1,120.25"'),
    "thousands points": SEMICOLONS.replace("1120", "1.120"),
    "thousands spaces": SEMICOLONS.replace("1120", "1\u00a0120"),
    "exponent and minus sign": CLEAN.replace("145.5", "1.455E+02").replace("-1.5", "\u22121.5"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_text_forms(read, form):
    assert_is_clean(read(SAME_AS_CLEAN[form]))


def test_other_formats(read):
    assert_is_clean(read(gzip.compress(CLEAN.replace(",", "\t").encode()), "table.TSV.GZ"))
    assert_is_clean(read(FRAME.to_parquet(), "table.parquet"))
    typed = FRAME.astype({"task": "category"}).assign(label=[True, False, True, False, None], tags=[[1]] * 5)
    assert_is_clean(read(typed.set_axis([9, 4, 7, 1, 2]).to_parquet(), "table.parquet", ignore=["tags"]))
    assert_is_clean(read(workbook(notes=[["Read me"]], data=[["Title"], [], *ROWS]), "table.xlsx"))


def test_a_sheet_can_be_chosen(read):
    assert_is_clean(read(workbook(old=ROWS[:3], new=ROWS), "table.xlsx", sheet="New"))


def test_encoding_can_be_named(read):
    assert_is_clean(read(CLEAN.encode("mac_roman"), encoding="mac_roman"))
    assert_is_clean(read(CLEAN.encode("utf-8-sig"), encoding="utf-8"))
    assert (
        "Москва"
        in read(
            CLEAN.replace("Zürich", "Москва").replace("è", "e").encode("cp1251"), encoding="cp1251"
        ).task_names
    )


def test_a_file_that_is_not_unicode_says_so_and_shows_how_each_part_was_read(read):
    note = read(CLEAN.encode() + CLEAN.encode("cp1252")).notes[0]
    assert "not Unicode" in note and "'ZÃ¼rich'" in note and "'Genève'" in note
    assert "Gen" not in without_cells([note])[0]
    assert not read(CLEAN.encode("utf-16")).notes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_far_into_the_file(read, encoding):
    content = "task,label,x\n" + "plain,1,0.5\n" * 25_000 + "Genève,0,1\n"
    assert read(content.encode(encoding)).task_names == ["Genève", "plain"]


@pytest.mark.parametrize("separator", ",;\t")
def test_long_texts_with_commas_and_line_breaks(read, separator):
    story = "Profits rose, sales fell, and\nthe board, as ever, met.\n" * 20
    frame = pd.DataFrame({"task": "a", "label": [0, 1] * 40, "story": story.strip()})
    dataset = read(frame.to_csv(sep=separator, index=False), text=["story"])
    assert dataset.features.frame()["story"].tolist() == frame["story"].tolist()


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx", "table.parquet"])
def test_tasks_keep_their_names(read, name):
    tasks = ["NA", "007", "7", "1.10", "1.1", "null"]
    frame = pd.DataFrame({"task": tasks, "label": [0, 1] * 3, "x": range(6)})
    content = {
        "table.csv": frame.to_csv(index=False),
        "table.xlsx": workbook(data=[list(frame), *frame.to_numpy().tolist()]),
        "table.parquet": frame.to_parquet(),
    }
    dataset = read(content[name], name)
    assert [dataset.task_names[task] for task in dataset.tasks] == tasks


def test_tasks_that_look_alike_are_noted(read):
    [merged] = read(SAME_AS_CLEAN["task case"]).notes
    [apart] = read(CLEAN.replace("Genève,no", "Genève.,no")).notes
    assert merged.endswith("count as one: 'GENÈVE'.") and apart.endswith("stay apart: 'Genève.'.")


def test_positive_class(read):
    dataset = read(relabelled("well", "ill"), positive="ILL")
    assert dataset.classes == ("well", "ill")
    assert dataset.labels.tolist() == [0, 1, 0, 1, -1]
    assert read(CLEAN, positive="no").classes == ("yes", "no")
    assert read(relabelled("some", "none"), positive="some").classes == ("none", "some")


def test_number_that_reads_two_ways(read):
    content = "task;label;x\na;1;1.234\nb;0;12\n"
    with pytest.raises(UserError, match=r"'1.234' in column 'x', line 2 .*--decimal"):
        read(content)
    assert read(content, decimal=",").features.frame()["x"].tolist() == [1234, 12]
    assert read(content, decimal=".").features.frame()["x"].tolist() == [1.234, 12]
    assert read(content + "b;0;0,5\n").features.frame()["x"].tolist() == [1234, 12, 0.5]
    assert read(content.replace(";", ",")).features.frame()["x"].tolist() == [1.234, 12]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.floats(-1e99, 1e99), min_size=2, max_size=8), st.booleans())
def test_numbers_read_back_exactly(tmp_path_factory, numbers, commas):
    content = "task,label,x\n" + "".join(f"a,{row % 2},{x!r}\n" for row, x in enumerate([0.5, *numbers]))
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    path.write_text(content.replace(",", ";").replace(".", ",") if commas else content)
    assert read_dataset(path, TableOptions()).features.frame()["x"].tolist() == [0.5, *numbers]


def test_roles(read):
    content = "task,label,id,code,note,junk\na,1,x,1,good dog,\nb,0,X,2,bad dog,7\nb,0,,2,,\nb,0,,1,,\n"
    dataset = read(content, item="id", categorical=["code"], text=["note"], ignore=["JUNK"])
    assert dataset.features.frame().dtypes.astype(str).to_dict() == {"code": "category", "note": "str"}
    assert dataset.items.tolist() == [0, 0, 1, 2]
    assert list(read(content, item="note", text=["note"], ignore=["id", "junk"]).features.frame()) == [
        "code",
        "note",
    ]


def test_a_column_called_item_is_the_item_unless_named_otherwise(read):
    content = "task,label,Item,dose\na,1,7,1\nb,0,7,2\n"
    dataset = read(content)
    assert (dataset.items.tolist(), list(dataset.features.frame())) == ([0, 0], ["dose"])
    assert "taken as --item" in dataset.notes[0]
    assert read(content, categorical=["item"]).items.tolist() == [0, 1]


MANY = "task,label,x\n" + "".join(f"a,{row % 2},{{}}{row}\n" for row in range(60))
REFUSED = {
    "empty": ("", {}, "file is empty"),
    "only blank rows": (" \n,,\n", {}, "file is empty"),
    "only a header": ("task,label,x\n", {}, "no rows"),
    "one class": (relabelled("yes", "yes"), {}, "only one class, 'yes'"),
    "no labels": (relabelled("", ""), {}, "has no labels"),
    "unclear positive": (relabelled(1, 2), {}, "'1' and '2'.*--positive"),
    "unknown positive": (CLEAN, {"positive": "ill"}, "'ill' does not occur.*'no' and 'yes'"),
    "unknown column": (CLEAN, {"label": "lable"}, "no column 'lable'. Did you mean 'label'"),
    "unknown columns below a title": ("Title\n" + CLEAN, {"task": "tusk", "label": "y"}, "mean 'task'"),
    "unknown ignored column": (CLEAN, {"ignore": ["agee"]}, "Did you mean 'age'"),
    "label as a feature": (CLEAN, {"text": ["label"]}, "both --label and --text"),
    "task as the item": (CLEAN, {"item": "task"}, "both --task and --item"),
    "no features": (CLEAN, {"ignore": ["age", "pressure", "smoker"]}, "no feature columns"),
    "stray word": ("Title\n" + CLEAN.replace("55", "old"), {}, r"'age'.*line 6 \(data row 4\) has 'old'"),
    "infinity": (CLEAN.replace("55", "inf"), {}, "'age'.*line 5.*'inf'"),
    "huge number": (CLEAN.replace("55", "1e999"), {}, "'1e999' on line 5"),
    "both decimal marks": (CLEAN.replace("-1.5", '"-1,5"'), {}, "line 5.*'-1,5'"),
    "identifiers": (MANY.replace("{}", "P"), {}, r"'x' \(an identifier\).*--features"),
    "dates": ("task,label,x\na,1,2024-01-31\nb,0,2024-02-01\n", {}, "dates or times"),
    "no task": (CLEAN.replace("Genève,no", ",no"), {}, "empty on line 5"),
    "twin columns": (CLEAN.replace("pressure", "Age"), {}, "Columns 3 and 4 are both called"),
    "long row": (CLEAN.replace("145.5", "145,5"), {}, "5 cells, but line 2 has 6"),
    "cut short": (CLEAN[:-10], {}, "5 cells, but line 6 has 4"),
    "NUL": (CLEAN.replace("current", "current\0"), {}, "Line 4 holds a NUL"),
    "open quote": (CLEAN.replace("current", '"current'), {}, "line 4.*double quote"),
    "totals": (CLEAN + "Total,,229,1394,\n", {}, "line 7.*totals"),
    "wrong encoding": (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
    "unknown encoding": (CLEAN, {"encoding": "klingon"}, "no text encoding called 'klingon'"),
    "binary": (workbook(data=ROWS), {}, "not a text file"),
    "damaged workbook": (CLEAN, {"name": "table.xlsx"}, "not an xlsx workbook"),
    "damaged Parquet": (CLEAN, {"name": "table.parquet"}, "Cannot read .*table.parquet"),
    "damaged gzip": (gzip.compress(CLEAN.encode())[:-12], {"name": "table.csv.gz"}, "Cannot read"),
    "old workbook": (CLEAN, {"name": "table.xls"}, "Save .* as CSV"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_are_one_line_that_names_the_cause(read, case):
    content, options, message = REFUSED[case]
    with pytest.raises(UserError, match=message) as refusal:
        read(content, **options)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("limit", ["BYTES", "ROWS", "COLUMNS", "CELLS", "TASKS"])
@pytest.mark.parametrize("name", ["table.csv", "table.parquet", "table.xlsx"])
def test_limits(read, monkeypatch, limit, name):
    content = {"table.csv": CLEAN, "table.parquet": FRAME.to_parquet(), "table.xlsx": workbook(data=ROWS)}
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UserError, match=r"more than 1 .*the limit"):
        read(content[name], name)


def test_byte_limit_counts_the_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 10_000)
    with pytest.raises(UserError, match="more than 10,000 bytes"):
        read(gzip.compress(CLEAN.encode() + b"\n" * 20_000), "table.csv.gz")


def test_docs_state_the_limits(pytestconfig):
    stated = re.findall(r"\d[\d,]*", (pytestconfig.rootpath / "docs/files.md").read_text(encoding="utf-8"))
    for limit in (limits.ROWS, limits.COLUMNS, limits.CELLS, limits.CLASSES, limits.TASKS):
        assert f"{limit:,}" in stated
