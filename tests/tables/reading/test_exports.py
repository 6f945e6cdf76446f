"""What survey, annotation and statistics programs export: layouts, codes, kinds of column and copies."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reltask.support.errors import UserError
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions
from reltask.tables.reading.spelling import words

ROWS = 60
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "task": np.repeat(["a", "b", "c"], ROWS // 3),
        "age": RNG.integers(20, 80, ROWS),
        "dose": RNG.uniform(1, 9, ROWS).round(2),
        "label": RNG.integers(2, size=ROWS),
    }
)
SENTENCES = [" ".join(RNG.choice(["good", "bad", "soup", "slow", "room", "staff"], 8)) for _ in range(ROWS)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", target=None, **options):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(tmp_path / name, TableOptions(**options), target)

    return read


def with_column(values, name="extra"):
    return FRAME.assign(**{name: np.resize(np.array(values, dtype=object), ROWS)})


def assert_is_frame(dataset):
    pd.testing.assert_frame_equal(dataset.features.frame(), FRAME[["age", "dose"]].astype(float))
    assert dataset.labels.tolist() == FRAME["label"].tolist()
    assert [dataset.task_names[task] for task in dataset.tasks] == FRAME["task"].tolist()


def under_header(*lines):
    header, body = FRAME.to_csv(index=False).split("\n", 1)
    return "\n".join([header, *lines, body])


def workbook(frame, change):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    change(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


LAYOUTS = {
    "row names with no header cell": FRAME.to_csv(sep="\t", index_label=False),
    "R's write.table": FRAME.rename(index=str).to_csv(sep=" ", index_label=False, quoting=2),
    "spaces and decimal commas": FRAME.to_csv(sep=" ", decimal=",", index_label=False),
    "aligned with spaces": FRAME.to_string(index=False),
    "last columns left off": FRAME.to_csv(index=False).replace("label\n", "label,Approve,Reject\n"),
    "wording and import ids": under_header("Site?,Age?,Dose?,Ill?", ",".join(['"{""ImportId"":""Q""}"'] * 4)),
    "wording": under_header("Site?,Your age?,Dose?,Ill?"),
    "units": under_header(",years,mg,"),
    "one unit": under_header(",,mg,"),
    "two files joined": FRAME[:30].to_csv(index=False) + FRAME[30:].to_csv(index=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(read, layout):
    assert_is_frame(read(LAYOUTS[layout]))


def test_stata_and_data_frames(read):
    FRAME.to_stata(saved := io.BytesIO())
    assert_is_frame(read(saved.getvalue(), "table.dta"))
    typed = FRAME.astype({"task": "category", "age": "Int64", "dose": object, "label": bool})
    assert_is_frame(read_dataset(typed.set_index("task"), TableOptions()))
    with pytest.raises(UserError, match="as a Stata file"):
        read(FRAME, "table.dta")


@pytest.mark.parametrize("quoted", [{3: '"open', 25: 'closed"'}, {3: '"Nice" room'}, {3: '"never closed'}])
def test_a_bare_quote_in_a_tsv_is_a_character(read, quoted):
    texts = [quoted.get(row, text) for row, text in enumerate(SENTENCES)]
    content = with_column(texts).to_csv(sep="\t", index=False, quoting=3)
    assert read(content).features.frame()["extra"].tolist() == texts


def test_a_bare_quote_early_in_a_long_tsv_is_a_character(read):
    table = pd.concat([with_column([" ".join([text] * 10) for text in SENTENCES])] * 5, ignore_index=True)
    table.loc[3, "extra"] = '"never closed'
    found = read(table.to_csv(sep="\t", index=False, quoting=3), text=["extra"]).features["extra"]
    assert found.to_pylist() == table["extra"].tolist()


@pytest.mark.parametrize("n_lines", [25, 31, 44, 2000])
def test_quoted_paragraphs_in_a_tsv_stay_whole_wherever_the_sample_would_end(read, n_lines):
    texts = [
        "\n".join([text] * (n_lines if row < 2 or n_lines < 99 else 3)) for row, text in enumerate(SENTENCES)
    ]
    content = with_column(texts).to_csv(sep="\t", index=False)
    for saved in (content, f"Notes\nMade\ttoday\n{content}  \n"):
        assert read(saved, text=["extra"]).features["extra"].to_pylist() == texts


def test_quotes_as_r_escapes_them(read):
    table = with_column([f'say "{text}"' for text in SENTENCES])
    content = table.to_csv(sep=" ", index_label=False, quoting=2, doublequote=False, escapechar="\\")
    assert read(content).features.frame()["extra"].tolist() == table["extra"].tolist()


def test_a_data_frames_category_of_numbers_stays_one():
    table = with_column([3, 7, 12]).astype({"extra": int}).astype({"extra": "category"})
    assert set(read_dataset(table, TableOptions()).features.frame()["extra"].cat.categories) == {
        "3",
        "7",
        "12",
    }


def test_two_stray_quotes_in_a_csv_swallow_no_rows(read):
    content = with_column(['"open', "x", 'closed"'] + ["y"] * 57).to_csv(index=False, quoting=3)
    with pytest.raises(UserError, match="Lines 2 to 4 are either one row"):
        read(content)


LEVELS = [
    (["AA", "Aa", "aa"], {}, 3),
    (["AaBb", "AABB", "aabb"], {}, 3),
    (["A", "a"], {}, 2),
    (["Male", "male", "FEMALE", "female"], {}, 2),
    (["M", "m", "F", "f"], {}, 2),
    (["A"] * 9 + ["a"] + ["B"] * 10, {}, 2),
    (["A", "a", "B", "b"], {"categorical": ["extra"]}, 4),
    (["250", "250.0", "250.00", "401.9"], {"categorical": ["extra"]}, 4),
    (["1", "1.0", "2", "2.0"], {"categorical": ["extra"]}, 2),
    (["red", "blue", "", "NA", "UNK", "#NULL!"], {}, 3),
    (["EU", "AS", "AF", "NA", ""], {}, 5),
    (["+", "-", "++", ""], {}, 4),
    (["MD", "NP", "OTH"], {}, 3),
    (["0", "1", "2", "3+"], {}, 4),
    ([*(f"{code}.{code % 7}" for code in range(400, 414)), "V45.81", "E878"], {}, 16),
    (["<40", ">=40"], {}, 2),
    (["1", "2", "3", "3a"], {}, 4),
    (["1st", "2nd", "3rd"], {}, 3),
    (["1,3", "3", "1,2", "2"], {}, 4),
    (["1,2,3", "3", "1,2"], {}, 3),
]


@pytest.mark.parametrize(("values", "options", "levels"), LEVELS)
def test_levels(read, values, options, levels):
    assert len(read(with_column(values), **options).features.frame()["extra"].cat.categories) == levels


NUMBERS = [
    (["12 EUR", "7.5 EUR", ""], [12, 7.5, np.nan]),
    (["$1,200.50", "-$3", "$4"], [1200.5, -3, 4]),
    (["12%", "7.5 %"], [0.12, 0.075]),
    (["5 zł", "7 zł"], [5, 7]),
    (["1 day", "2 days"], [1, 2]),
    (["1,20,000.5", "3"], [120_000.5, 3]),
    (["#NULL!", "#DIV/0!", ".a", "NASK", "NI", "2", "3"], [np.nan] * 5 + [2, 3]),
    (["-999", "35", "61", "9999"], [np.nan, 35, 61, np.nan]),
    (["99", "1", "5"], [np.nan, 1, 5]),
    (["99", "35", "120", "999", "700"], [99, 35, 120, 999, 700]),
    (["Yes", "no", "TRUE", "0", "UNK"], [1, 0, 1, 0, np.nan]),
    (["1:30:00", "2 days 00:00:01.5", "0:45"], [5400, 172_801.5, 2700]),
]


@pytest.mark.parametrize(("values", "expected"), NUMBERS)
def test_numbers(read, values, expected):
    np.testing.assert_array_equal(
        read(with_column(values)).features.frame()["extra"][: len(values)], expected
    )


def test_codes_are_named_and_can_be_confirmed_or_kept(read):
    table = with_column([-999, 35, 61] + [40] * 57)
    assert "'extra' has -999 in 1 cell (line 2)" in read(table).notes[0]
    assert not read(table, missing=["-999.0"]).notes
    assert read(table, numeric=["extra"]).features.frame()["extra"][0] == -999
    unsure = read(with_column([1, 2, 3, 4, 5, 9]))
    assert "has 9 in 10 cells" in unsure.notes[0] and unsure.features.frame()["extra"].max() == 9
    assert read(with_column([1, 2, "refused"]), missing=["Refused"]).features.frame()["extra"].count() == 40


@pytest.mark.parametrize(
    ("values", "options", "classes", "labels"),
    [
        (["1", "0", "UNK", "NI", "-999"], {}, ("0", "1"), [1, 0, -1, -1, -1]),
        (["yes", "no", "yes", "no", "TRUE", "0"], {}, ("no", "yes"), [1, 0, 1, 0, 1, 0]),
        (["10", "2", "1", "99"], {}, ("1", "2", "10"), [2, 1, 0, -1]),
        (["dog", "cat", "OTH", "NASK"], {}, ("cat", "dog", "OTH"), [1, 0, 2, -1]),
        (["dog", "cat", "eel", ""], {"positive": "Cat"}, ("not cat", "cat"), [0, 1, 0, -1]),
    ],
)
def test_labels(read, values, options, classes, labels):
    dataset = read(with_column(values, "label"), **options)
    assert (dataset.classes, dataset.labels[: len(labels)].tolist()) == (classes, labels)


def test_a_class_that_may_be_a_slip_is_named(read):
    [note] = read(with_column(["yes", "no"] * 29 + ["yse", "no"], "label")).notes
    assert "'yse' has only 1 row, first on line 60" in note


@pytest.mark.parametrize(
    ("name", "values", "read_as", "detail"),
    [
        ("X", np.sort(RNG.choice(500, ROWS, replace=False)), "left out", "row numbers"),
        ("number", RNG.permutation(ROWS), "left out", "row numbers"),
        ("index", range(20), "left out", "row numbers"),
        ("patientID", RNG.choice(10**5, ROWS), "left out", "an identifier"),
        ("code", [f"R_{own:x}" for own in RNG.choice(10**9, ROWS)], "left out", "an identifier"),
        ("sent", 1_700_000_000 + RNG.choice(10**6, ROWS), "left out", "an identifier"),
        ("made", ["Mon Mar 04 09:00:00 PST 2024", "March 5, 2024"], "left out", "dates or times"),
        ("made", ["2024-03-01T10:00:07.12Z", "1/2/2024 10:00"], "left out", "dates or times"),
        ("site", ["here"], "left out", "the same in every row"),
        ("paid", RNG.choice(10**5, ROWS), "number", ""),
        ("ward_id", [3, 7, 12], "category", "3 values"),
        ("school", ["Some college but no degree", "Less than a high school diploma"], "category", "2 values"),
        ("answer", SENTENCES, "text", ""),
        ("answer", SENTENCES[:25], "text", ""),
    ],
)
def test_columns_are_recognised(read, name, values, read_as, detail):
    assert read(with_column(values, name)).columns.iloc[-1].tolist() == [name, read_as, detail]


def test_features_overrides(read):
    table = FRAME.assign(id=range(ROWS), day="1970-01-03 12:00", note=SENTENCES)
    features = read(table, features=["id", "day", "age"], text=["note"]).features.frame()
    assert list(features) == ["age", "day", "id", "note"] and features["day"][0] == 2.5


def test_an_exports_bookkeeping_is_left_out_only_in_that_export(read):
    table = FRAME.assign(lead_time=FRAME["dose"] * 3)
    assert "lead_time" in read(table).features.frame()
    assert_is_frame(read(table.assign(annotation_id=range(ROWS), annotator=1)))


def test_all_questions_come_in_one_message(read):
    table = FRAME.assign(
        label=["ill", "well"] * 30,
        weight=[f"{row} {'kg' if row % 2 else 'lb'}" for row in range(ROWS)],
        allele=[*"AaBb"] * 15,
        height=["tall", *range(59)],
    )
    with pytest.raises(UserError, match="5 things need an answer") as refusal:
        read(table, target="z")
    for asked in ("task 'z'", "--positive", "several units", "one value or several", "has 'tall'"):
        assert asked in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "message"),
    [(["1,3", "2", "2,4"], "two ticked boxes"), (["7.040", "950", "2.444"], "thousands separator")],
)
def test_two_plausible_readings_are_named(read, values, message):
    with pytest.raises(UserError, match=message):
        read(with_column(values).drop(columns="dose").to_csv(sep="\t", index=False))


def test_heights_and_half_points_are_not_ticked_boxes(read):
    for values, expected in ((["1,75", "1,82"], [1.75, 1.82]), (["1,5", "2,5", "3"], [1.5, 2.5])):
        assert (
            read(with_column(values).drop(columns="dose")).features.frame()["extra"][:2].tolist() == expected
        )
    with pytest.raises(UserError, match="two ticked boxes"):
        read(with_column(["1,2", "1,3", "2,3", "2", "3"]).to_csv(sep=";", decimal=",", index=False))


def test_typed_cells_are_not_guessed_again(read):
    table = with_column([1.003, "1,5"]).assign(wait=datetime.timedelta(hours=30)).astype(object)
    features = read(
        workbook(table, lambda _: None), "table.xlsx", features=["extra", "wait"]
    ).features.frame()
    assert features[:2].to_numpy().tolist() == [[1.003, 108_000], [1.5, 108_000]]


@pytest.mark.parametrize("name", ["table.parquet", "table.csv"])
def test_lists_are_vectors(read, name):
    table = FRAME.assign(v=[None, *([row, 0.5] for row in range(59))])
    saved = table.to_parquet() if name.endswith("parquet") else table
    features = read(saved, name).features.frame()
    np.testing.assert_array_equal(features[["v[0]", "v[1]"]][:3], [[np.nan, np.nan], [0, 0.5], [1, 0.5]])
    with pytest.raises(UserError, match="lists of 2 numbers, but that on row 1 has 1"):
        read_dataset(FRAME.assign(v=[[1.0], *table["v"][1:]]), TableOptions())


def test_merged_cells_hold_their_value(read):
    def merge(sheet):
        sheet.insert_rows(1, 2)
        sheet["A1"], sheet["A2"], sheet["B2"], sheet["D2"] = "Survey", "task", "Measured", "label"
        for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A23", "A24:A43"):
            sheet.merge_cells(cells)

    assert_is_frame(read(workbook(FRAME, merge), "table.xlsx"))


def test_a_formula_with_no_saved_value_is_called_that(read):
    book = workbook(with_column(["=B2*2"]), lambda _: None)
    with pytest.raises(UserError, match="'extra' has a formula with no saved value on line 2"):
        read(book, "table.xlsx")
    assert_is_frame(read(book, "table.xlsx", ignore=["extra"]))


def test_one_column_of_labels_for_each_task(read):
    content = "x,expert,Bo,Al\n1.5,,yes,no\n2.5,no,,yes\n"
    with pytest.raises(UserError, match=r"'expert' is a column.*--task-columns"):
        read(content, target="expert")
    dataset = read(content, target="expert", task_columns=["bo", "al"])
    tasks = [dataset.task_names[task] for task in dataset.tasks]
    assert list(zip(dataset.rows, tasks, dataset.labels, dataset.features.frame()["x"], strict=True)) == [
        (1, "Bo", 1, 1.5),
        (1, "Al", 0, 1.5),
        (1, "expert", -1, 1.5),
        (2, "Al", 1, 2.5),
        (2, "expert", 0, 2.5),
    ]
    assert dataset.items.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([FRAME, FRAME.assign(task="copy")]),
        pd.concat([FRAME, FRAME]),
        pd.concat([with_column(SENTENCES), with_column(SENTENCES).assign(task="copy", dose=1.5)]),
        pd.concat([with_column(range(ROWS), "id"), with_column(range(ROWS), "id").assign(dose=1.5)]),
    ],
)
def test_copies_are_one_item(read, table):
    assert read(table).items.tolist() == [*range(ROWS)] * 2


def test_repeats_of_coarse_features_are_chance(read):
    rng = np.random.default_rng(0)
    town = rng.integers(12, size=900)
    table = pd.DataFrame({"task": np.resize([*"abc"], 900), "label": rng.integers(2, size=900)})
    independent = table.join(pd.DataFrame(rng.integers(3, size=(900, 7))).add_prefix("q"))
    for coarse in (independent, table.assign(town=town, postcode=town * 7, dialling=town + 30)):
        assert read(coarse).items.tolist() == [*range(900)]


def test_words_keep_their_marks():
    assert words("मीठा, तीखा! தமிழ் كَتَبَ Café a") == ["मीठा", "तीखा", "தமிழ்", "كَتَبَ", "café"]
