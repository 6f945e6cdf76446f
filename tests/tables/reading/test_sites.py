"""Tables that several sites put together: what is asked, what settles it, and what is ordinary."""

import io
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from reltask.support.errors import UserError
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions


def sites(seed=0, sizes=(30, 90, 90, 90)):
    rng = np.random.default_rng(seed)
    n = sum(sizes)
    table = pd.DataFrame(
        {
            "task": np.repeat([f"s{number}" for number in range(len(sizes))], sizes),
            "heat": rng.normal(0, 2, n).round(2),
            "pulse": rng.normal(75, 9, n).round(),
        }
    )
    return table.assign(label=(table["heat"] + (table["pulse"] - 75) / 9 > rng.logistic(size=n)).astype(int))


TABLE = sites()
IS_TARGET, IS_OPEN = TABLE["task"] == "s0", TABLE.index < 10
NOISE = np.random.default_rng(1).random(len(TABLE))


def read(table, **options):
    return read_dataset(table, TableOptions(**options), "s0")


def assert_is_table(dataset):
    pd.testing.assert_frame_equal(dataset.features.frame(), TABLE[["heat", "pulse"]])
    assert dataset.labels.tolist() == TABLE["label"].tolist()
    assert [dataset.task_names[task] for task in dataset.tasks] == TABLE["task"].tolist()


def relabelled(no, yes):
    return TABLE.assign(
        label=TABLE["label"].astype(object).mask(IS_TARGET, TABLE["label"].map({0: no, 1: yes}))
    )


def visits(n_patients, n_visits):
    """Each patient's label is the toss of a coin."""
    rng = np.random.default_rng(0)
    patients = pd.DataFrame({"task": np.resize(["s0", "s1", "s2"], n_patients)})
    patients = patients.assign(who=rng.permutation(5000)[:n_patients], label=rng.integers(2, size=n_patients))
    table = pd.concat([patients] * n_visits, ignore_index=True)
    return table.assign(heat=rng.standard_normal(len(table)))


SORTED = TABLE.sort_values(["task", "label"], ignore_index=True)
ASKED = {
    "labels 1 and 2": (
        relabelled(1, 2),
        {},
        "'1', '2' for 's0', but '0', '1' for|'0', '1' for",
        {"trust": ["label"]},
    ),
    "labels in words": (
        relabelled("control", "case"),
        {"positive": "case"},
        "spell them alike",
        {"trust": ["label"]},
    ),
    "0 for not measured": (
        TABLE.assign(pulse=TABLE["pulse"].mask(IS_TARGET, 0)),
        {},
        "'pulse' is 0 in 30 rows of 's0'.*--missing 'pulse=0'",
        {"missing": ["pulse=0"]},
    ),
    "filled afterwards": (
        TABLE.assign(relapse=np.where((TABLE["label"] == 1) & (NOISE < 0.7), NOISE, np.nan)),
        {},
        "'relapse' gives the label away.*filled",
        {"ignore": ["relapse"]},
    ),
    "a counter at each site, in sorted rows": (
        SORTED.assign(tube=SORTED.groupby("task").cumcount() + 1),
        {},
        "'tube' counts the rows, and goes with the label",
        {"ignore": ["tube"]},
    ),
    "a rank": (
        TABLE.assign(place=TABLE["heat"].rank(method="first")),
        {},
        "'place' counts the rows.*--numeric",
        {"numeric": ["place"]},
    ),
    "frost": (
        TABLE.assign(outside=np.r_[-7, -9, np.arange(298) % 25]),
        {},
        "'outside' has -9 or -7 in 2 cells.*--numeric",
        {"numeric": ["outside"]},
    ),
    "9 beside 0 and 1": (
        TABLE.assign(smokes=np.resize([0, 1, 1, 0, 0, 9, 1], len(TABLE))),
        {},
        "'smokes' has 9.*--missing 'smokes=9'",
        {"missing": ["smokes=9"]},
    ),
    "1 and 2 for 0 and 1": (
        TABLE.assign(smokes=(NOISE < 0.5).astype(int) + IS_TARGET),
        {},
        "'smokes' has '0', '1' for 's1', 's2', 's3', but '1', '2' for 's0'",
        {"trust": ["smokes"]},
    ),
    "a site's own words": (
        TABLE.assign(side=np.array(["left", "right", "gauche", "droite"])[(NOISE < 0.5) + 2 * IS_TARGET]),
        {},
        "'side' has 'left', 'right' for .* but 'droite', 'gauche' for 's0'",
        {"trust": ["side"]},
    ),
    "-1 for no label": (
        TABLE.assign(label=TABLE["label"].mask(NOISE < 0.4, -1)),
        {},
        "'label' has -1 beside '0', '1'.*--missing 'label=-1'",
        {"missing": ["label=-1"]},
    ),
    "the label by another name": (
        TABLE.assign(went=np.where(TABLE["label"] ^ (NOISE < 0.01), np.where(NOISE < 0.5, "a", "b"), "c")),
        {},
        "'went' gives the label away: rows with the same value.*--ignore",
        {"ignore": ["went"]},
    ),
    "the label as a number": (
        TABLE.assign(status=TABLE["label"] + 3),
        {},
        "'status' gives the label away",
        {"ignore": ["status"]},
    ),
    "visits, by an id that would be a feature": (
        visits(25, 5).assign(pat_id=lambda table: table.pop("who")),
        {},
        "'pat_id' seems to name people.*--item",
        {"item": "pat_id"},
    ),
    "visits, by an id that is left out": (
        visits(200, 2).assign(StudyId=lambda table: table.pop("who")),
        {},
        "'StudyId' repeats within a task.*--item",
        {"item": "StudyId"},
    ),
    "visits, by a number with no telling name": (
        visits(90, 3),
        {},
        "'who' gives the label away.*--item",
        {"item": "who"},
    ),
    "visits, by a code with no telling name": (
        visits(90, 3).assign(who=lambda table: "K" + table["who"].astype(str) + "z"),
        {},
        "'who' gives the label away.*--item",
        {"item": "who"},
    ),
    "the outcome on a row of its own": (
        pd.concat([TABLE.drop(columns="label"), TABLE[["task", "label"]]], ignore_index=True),
        {},
        "'label' is filled on other rows than the features 'heat', 'pulse'",
        {"trust": ["label"]},
    ),
    "a table of counts": (
        TABLE.assign(heat=TABLE["heat"] > 0, pulse=TABLE["pulse"] > 75).value_counts().reset_index(),
        {},
        "'count' seems to count.*one row for each example",
        {"trust": ["count"]},
    ),
    "two numbers in a cell": (
        TABLE.assign(bp=[f"{100 + row % 61}/{60 + row % 37}" for row in range(300)]),
        {},
        "'bp' has two numbers in a cell, such as '100/60'. Split it",
        {"ignore": ["bp"]},
    ),
    "a limit": (
        TABLE.assign(age=np.where(NOISE < 0.05, "≥ 90", (20 + 70 * NOISE).astype(int))),
        {},
        "'age' has '≥ 90'.*Write the limit itself, 90,",
        {"ignore": ["age"]},
    ),
    "a price of 99": (
        TABLE.assign(price=np.resize([4, 12, 15, 20, 8, 99], len(TABLE))),
        {},
        "'price' has 99 in 50 cells.*--missing 'price=99'.*--numeric",
        {"numeric": ["price"]},
    ),
}


@pytest.mark.parametrize("case", ASKED)
def test_a_question_names_the_cause_and_its_option_settles_it(case):
    table, options, message, answer = ASKED[case]
    with pytest.raises(UserError, match=message):
        read(table, **options)
    assert len(read(table, **options, **answer).labels) == len(table)


def test_a_code_for_one_column_leaves_the_others_alone():
    table = TABLE.assign(pulse=TABLE["pulse"].mask(IS_TARGET, 0), visits=TABLE.index % 4)
    dataset = read(table, missing=["Pulse=0"])
    assert dataset.features.frame().isna().sum().to_dict() == {"heat": 0, "pulse": 30, "visits": 0}
    assert dataset.labels.tolist() == TABLE["label"].tolist()


def test_these_questions_join_the_others_in_one_message():
    table = relabelled(1, 2).assign(pulse=TABLE["pulse"].mask(IS_TARGET, 0), size=["big", *range(299)])
    with pytest.raises(UserError, match="3 things need an answer"):
        read(table)


def test_a_counter_that_says_nothing_of_the_label_is_left_out():
    assert_is_table(read(TABLE.assign(tube=TABLE.sample(frac=1, random_state=0).groupby("task").cumcount())))


@pytest.mark.parametrize("sizes", [(8, 20, 20), (5,) * 60, (30, 3000, 3000)])
def test_ordinary_tables_are_not_stopped(sizes):
    """Small tasks lack classes, a strong column has gaps, a count is often zero, and sites have own wards."""
    stopped = 0
    for seed in range(40):
        table, rng = sites(seed, sizes), np.random.default_rng(seed)
        n = len(table)
        table["label"] = np.digitize(table["heat"] + rng.normal(0, 0.3, n), [-3, 0, 3])
        table = table.assign(
            heat=table["heat"].mask(rng.random(n) < 0.2),
            visits=rng.poisson(rng.gamma(1, 3, len(sizes)).repeat(sizes)),
            ward=table["task"] + rng.choice(["a", "b"], n),
            grade=np.digitize(table["heat"] + rng.normal(0, 1, n), [-2, 0, 2]),
            stage=rng.choice(3, n, p=[0.7, 0.25, 0.05]),
            smokes=rng.choice(["never", "former", "current", "passive"], n),
            label=table["label"].mask(table.index < 3),
        )
        try:
            read(table)
        except UserError:
            stopped += 1
    assert stopped <= 2


@pytest.mark.parametrize("sizes", [(8, 12), (10,) * 8, (30, 300)])
def test_tables_of_a_few_coarse_columns_are_not_taken_for_counts_or_leaks(sizes):
    stopped = 0
    for seed in range(60):
        table, rng = sites(seed, sizes), np.random.default_rng(seed)
        table = table.assign(heat=table["heat"] > 0, pulse=table["pulse"] // 9, n=rng.poisson(3, len(table)))
        try:
            read(table)
        except UserError:
            stopped += 1
    assert stopped <= 1


def test_a_sharp_rule_in_whole_numbers_is_no_leak():
    assert read(TABLE.assign(label=TABLE["pulse"] > 75)).labels.sum() == (TABLE["pulse"] > 75).sum()


def test_two_visits_under_one_identifier_are_one_item():
    dataset = read(TABLE.assign(code=[f"P{max(row, 1):03}x" for row in range(300)]))
    assert dataset.items[:3].tolist() == [0, 0, 1] and "its rows count as one item" in dataset.notes[0]


PARTS = [part for _, part in TABLE.groupby("task")]
JOINED = {
    "byte-order marks": lambda at, part: "\ufeff" + part.to_csv(index=False),
    "marks before quotes": lambda at, part: "\ufeff" + part.to_csv(index=False, quoting=2),
    "another case": lambda at, part: part.rename(columns=str.upper if at else str).to_csv(index=False),
    "other orders": lambda at, part: part[np.roll(part.columns, at + 1)].to_csv(index=False),
}


@pytest.mark.parametrize("form", JOINED)
def test_joined_files(tmp_path, form):
    path = tmp_path / "joined.csv"
    path.write_text("".join(JOINED[form](*pair) for pair in enumerate(PARTS)), encoding="utf-8")
    assert_is_table(read(path))


def test_a_joined_file_with_another_column_is_refused(tmp_path):
    path = tmp_path / "joined.csv"
    path.write_text(
        PARTS[0].to_csv(index=False) + PARTS[1].rename(columns={"heat": "warmth"}).to_csv(index=False)
    )
    with pytest.raises(UserError, match=r"Line 32 is a second header.*'heat', 'warmth'"):
        read(path)


def workbook(path, parts, engine="openpyxl"):
    with pd.ExcelWriter(path, engine=engine) as writer:
        pd.DataFrame({"Read me": ["Ask before sharing."]}).to_excel(writer, sheet_name="notes", index=False)
        for number, part in enumerate(parts):
            part.to_excel(writer, sheet_name=f"part {number}", index=False)
    return path


def test_sheets_with_the_same_columns_are_one_table_and_no_other_data_is_skipped(tmp_path):
    path = tmp_path / "book.xlsx"
    assert_is_table(read(workbook(path, [*PARTS[:3], PARTS[3].iloc[:, ::-1]])))
    with pytest.raises(UserError, match="line 2 of sheet 'part 1'"):
        read(workbook(path, [PARTS[0], PARTS[1].assign(pulse=["fast", *PARTS[1]["pulse"][1:]])]))
    for renamed in (PARTS[1].rename(columns={"task": "site"}), PARTS[1].add_prefix("le ")):
        with pytest.raises(UserError, match=r"'part 1' holds data like that of 'part 0'.*--sheet"):
            read(workbook(path, [PARTS[0], renamed]))
    assert len(read(path, sheet="Part 0").labels) == 30


def test_formulas_that_xlsxwriter_never_worked_out_are_not_zeros(tmp_path):
    path = workbook(tmp_path / "book.xlsx", [TABLE.assign(twice="=2*B2")], "xlsxwriter")
    with pytest.raises(UserError, match="'twice' has a formula with no saved value"):
        read(path)
    assert_is_table(read(path, ignore=["twice"]))


def rewritten(path, *replacements):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        contents = {name: old.read(name) for name in old.namelist()}
        for before, _ in replacements:
            assert any(before in content for content in contents.values())
        for name, content in contents.items():
            for before, after in replacements:
                content = content.replace(before, after)
            new.writestr(name, content)
    return path


OOXML, STRICT = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"


@pytest.mark.parametrize(
    "replacements",
    [
        [(b'<fill><patternFill patternType="none"/></fill>', b"<fill/>")],
        [
            (OOXML + b"spreadsheetml/2006/main", STRICT + b"spreadsheetml/main"),
            (OOXML + b"officeDocument/2006/relationships", STRICT + b"officeDocument/relationships"),
        ],
        [(b">s1<", b">s1_x000D_<")],
    ],
)
def test_workbooks_of_other_programs(tmp_path, replacements):
    assert_is_table(read(rewritten(workbook(tmp_path / "book.xlsx", [TABLE], "xlsxwriter"), *replacements)))


def test_one_cell_in_a_sheets_far_corner_is_refused_before_the_sheet_is_loaded(tmp_path):
    far = b'<row r="1000000"><c r="XFD1000000"><v>1</v></c></row></sheetData>'
    with pytest.raises(UserError, match="which is the limit"):
        read(rewritten(workbook(tmp_path / "book.xlsx", [TABLE]), (b"</sheetData>", far)))


def test_statas_labels_and_single_precision(tmp_path):
    table = TABLE.assign(
        heat=TABLE["heat"].mask(IS_OPEN, -99.9).astype("float32"),
        pulse=TABLE["pulse"].clip(upper=90).astype(int),
        label=TABLE["label"].mask(TABLE.index == 20, -9),
        mood=TABLE.index % 4,
        pain=TABLE.index % 5,
    )
    labels = {
        "pulse": {90: "90 or more"},
        "label": {-9: "Refused", 0: "No", 1: "Yes"},
        "mood": {0: "low", 1: "low", 2: "high", 3: "high"},
        "pain": {0: "none at all", 1: "", 2: " ", 3: "", 4: "worst"},
    }
    table.to_stata(path := tmp_path / "table.dta", value_labels=labels, write_index=False)
    dataset = read(path, missing=["-9", "-99.9"])
    assert dataset.features["pain"].tolist() == table["pain"].tolist()
    assert dataset.classes == ("No", "Yes") and dataset.labels[20] == -1
    assert dataset.features.frame()["heat"].isna().sum() == 10
    assert dataset.features.frame()["pulse"].tolist() == table["pulse"].tolist()
    assert dataset.features.frame()["mood"].tolist() == table["mood"].map(labels["mood"]).tolist()


def test_parquet_reads_as_its_data_frame(tmp_path):
    table = TABLE.assign(
        ward=pd.Categorical(TABLE.index % 3 + 5), fee=[Decimal(row) / 100 for row in range(300)]
    )
    table.rename_axis("patient").to_parquet(path := tmp_path / "table.parquet")
    dataset = read(path, item="patient")
    assert dataset.features.frame()["ward"].dtype == "category" and dataset.item_names[7] == "7"
    assert dataset.features.frame()["fee"].tolist() == [row / 100 for row in range(300)]


def test_a_table_on_its_side_and_json_lines_are_called_that(tmp_path):
    TABLE.T.to_csv(path := tmp_path / "table.tsv", sep="\t")
    with pytest.raises(UserError, match="Transpose it"):
        read(path)
    TABLE.to_json(path := tmp_path / "table.ndjson", orient="records", lines=True)
    with pytest.raises(UserError, match="ndjson files are not supported"):
        read(path)


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("differing", [1, 2])
def test_items_that_differ_in_a_column_or_two_are_copies(coarse, differing):
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.integers(5, size=(80, 9)) if coarse else rng.standard_normal((80, 9)))
    table = pd.concat([items.assign(task=f"s{task}") for task in range(4)]).rename(columns=str)
    table = table.assign(label=rng.integers(2, size=320), took=rng.random(320))
    table = table.assign(sure=rng.integers(5, size=320)) if differing == 2 else table
    assert read(table).items.tolist() == [*range(80)] * 4


def test_a_stock_phrase_is_no_item():
    remarks = [
        f"says {row} things of {row % 7}" if row % 10 == 0 else "nothing more to add" for row in range(300)
    ]
    assert read(TABLE.assign(remark=remarks), text=["remark"]).items.tolist() == [*range(300)]
