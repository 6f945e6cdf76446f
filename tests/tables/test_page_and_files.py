"""Each sentence of the page says what the CSV files beside it hold."""

import numpy as np
import pandas as pd
import pytest
from long_tables import long_table

from reltask import fit_table


def four_classes():
    table = long_table(60, [1] * 4)
    noise = np.random.default_rng(0).gumbel(size=(len(table), 4))
    return table.assign(
        label=np.array(list("abcd"))[(2 * table.iloc[:, :4].to_numpy() + noise).argmax(axis=1)]
    )


def texts():
    rng, rows = np.random.default_rng(0), []
    for task in np.repeat(range(5), [40, 120, 120, 120, 120]):
        numbers = rng.integers(60, size=8)
        is_good = (numbers < 30).sum() + rng.normal(0, 0.5) > 4
        rows.append((task, is_good, " ".join(f"word{number}" for number in numbers)))
    return pd.DataFrame(rows, columns=["task", "label", "text"])


def rare():
    table = long_table(80, [1] * 5, source_rows=400)
    return table.assign(label=table["x0"] - 3 > np.random.default_rng(0).logistic(size=len(table)))


def no_labels():
    table = long_table(30, [1] * 5)
    return table.assign(label=table["label"].where(table["task"] > 0))


CASES = {
    "two classes": (lambda: long_table(40, [1, 1, 1, -1, -1]), {"target": 0}, "helped"),
    "four classes": (four_classes, {"target": 0}, "helped"),
    "text": (texts, {"target": 0}, "helped"),
    "a rare outcome": (rare, {"target": 0}, None),
    "a saved threshold": (rare, {"target": 0, "recall": 0.7}, None),
    "all tasks": (lambda: long_table(60, [1, 1, -1, -1, -1], 60), {"all_tasks": True, "folds": 3}, None),
    "hurt": (lambda: long_table(60, [-1] * 3), {"target": 0, "method": "all_together"}, "hurt"),
    "in conflict": (lambda: long_table(60, [-1] * 4), {"target": 0}, None),
    "no labels": (no_labels, {"target": 0}, "helped"),
}
HEADLINES = {
    "helped": ("Transfer helped", "Transfer should help"),
    "hurt": ("Transfer hurt",),
    "no real difference": ("Transfer made no real difference",),
    "too few rows to tell": ("There are too few rows",),
}


@pytest.fixture(scope="module", params=CASES)
def saved(request, tmp_path_factory):
    table, options, verdict = CASES[request.param]
    result = fit_table(table(), quiet=True, **options)
    assert verdict in (None, result.verdict)
    result.save(folder := tmp_path_factory.mktemp("fit"))
    return request.param, result, folder


def test_the_page_says_what_the_files_hold(visit, saved):
    case, result, folder = saved
    page, files = (
        visit(folder / "report.html"),
        {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")},
    )

    def text(selector):
        return " ".join(" ".join(page.locator(selector).all_text_contents()).split())

    check_answer(text(".answer"), text("#meaning"), files, result.verdict)
    check_scores(text("#mistakes .finding"), files, result.model.threshold)
    check_tasks(text("#sources .finding"), text("#groups .finding"), files)
    check_effects(text("#learned .finding"), files["coefficients"])
    check_rows(text("#labels .finding"), text("#predictions .finding"), files)
    assert ("conflict" in text("#conflict")) == (case in ("in conflict", "hurt"))
    assert ("From a probability of 0.5 it catches only" in text("#mistakes")) == (case == "a rare outcome")
    assert page.locator("#outlook-plot circle").count() == len(files["outlook"]) * (len(files["outlook"]) > 1)
    for finding in page.locator("section:not(#provenance) .finding").all_text_contents():
        assert finding.strip() in str(result)


def check_answer(answer, meaning, files, verdict):
    alone = files["comparison"].set_index("model").loc["target only"]
    gain, low, high = alone[["gain", "gain_low", "gain_high"]]
    assert answer.startswith(HEADLINES[verdict]) and alone["verdict"] == verdict
    assert f"is {gain:+.3f} (90% interval {low:+.3f} to {high:+.3f})" in answer
    assert (verdict == "helped") == (low > 0) and (verdict == "hurt") == (high < 0)
    assert f"gets {abs(np.expm1(gain)):.0%} {'more' if gain > 0 else 'less'} probability" in meaning

    outlook, n_labels = files["outlook"].set_index("labels"), (files["rows"]["role"] == "target").sum()
    if len(outlook) > 1:
        assert outlook.loc[n_labels].tolist() == [gain, low, high]
    if "it would be about" in meaning:
        assert any(
            f"With {size:,} labels it would be about {at:+.3f}" in meaning
            for size, at in outlook["gain"].items()
        )


def check_scores(finding, files, saved_threshold):
    ours, guess = files["comparison"].iloc[0], files["comparison"].set_index("model").loc["guess"]
    assert (
        "accuracy of {accuracy:.0%} (95% interval {accuracy_low:.0%} to {accuracy_high:.0%})".format(**ours)
        in finding
    )
    assert "AUC of {auc:.2f} ({auc_low:.2f} to {auc_high:.2f})".format(**ours) in finding
    assert f"gets {guess['accuracy']:.0%} and 0.5" in finding
    assert ("no less accurate" in finding) == (
        round(100 * ours["accuracy"]) <= round(100 * guess["accuracy"])
    )
    if "catches" in finding:
        thresholds = files["thresholds"]
        cut = thresholds[thresholds["recall"] >= (0.7 if saved_threshold else 0.8)].iloc[-1]
        assert saved_threshold in (None, cut["threshold"]) and f" {cut['threshold']:g}" in finding
        assert "catches {recall:.0%} ({recall_low:.0%} to {recall_high:.0%})".format(**cut) in finding
        assert "about {precision:.0%} ({precision_low:.0%} to {precision_high:.0%})".format(**cut) in finding


def check_tasks(on_sources, on_groups, files):
    sources, group = files["sources"], files["tasks"].set_index("task")["group"]
    leads = {
        "alike": "Like",
        "partly alike": "Partly like",
        "unlike": "Unlike",
        "cannot tell": "Too uncertain",
    }
    for source, likeness in zip(sources["source"], sources["likeness"], strict=True):
        if "cannot tell which" in on_sources:
            assert likeness == "cannot tell"
        else:
            [sentence] = [part for part in on_sources.split(". ") if part.startswith(leads[likeness])]
            assert str(source) in sentence.split(":")[1]
        assert np.isnan(group[source]) == (likeness == "cannot tell")
        assert likeness != "alike" or group[source] == group[0]
    if sources.empty:
        assert f"fall into {group.nunique()} groups" in on_groups


def check_effects(finding, coefficients):
    if "clearest effect" not in finding:
        tested = coefficients.filter(like="odds_ratio_low").dropna()
        assert finding.startswith("No single column") or tested.empty
        return
    rows = [row for _, row in coefficients.iterrows() if f"that of {row['change']}," in finding]
    [row] = [
        row for row in rows if "class" not in row or f"“{row['class']}”, against an average class" in finding
    ]
    said = [
        float(word.strip("(),."))
        for word in finding.split(" by ", 2)[2].split()
        if word.strip("(),.")[0].isdigit() and "%" not in word
    ]
    expected = row.filter(like="odds_ratio").tolist()
    if len(expected) > 3:
        del said[3]  # the target's name
    assert said == pytest.approx(expected, rel=0.05)


def check_rows(on_labels, on_predictions, files):
    rows = files["rows"]
    doubtful = rows["doubtful"].sum()
    assert on_labels.startswith(f"{doubtful or 'None'} of the {rows['label'].count():,} labels")
    for name, count in files["predictions"]["prediction"].value_counts().items():
        assert f"“{name}” for {count}" in on_predictions
