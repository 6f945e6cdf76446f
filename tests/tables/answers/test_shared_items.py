"""Where annotators share items, agreement rests on their labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from reltask import fit_table
from reltask.tables.answers.shared_items import kappa_interval


def annotators(rng, n_items, targets_items):
    """Tasks 0 to 2 follow one trait of the items and 3 to 5 another. The columns show what both share."""
    X = rng.standard_normal((n_items, 4))
    traits = 0.5 * X[:, 0] + rng.standard_normal((2, n_items))
    items = pd.DataFrame(X).add_prefix("x").assign(item=range(n_items))
    tasks = [
        items.assign(task=task, label=traits[task // 3] + rng.normal(0, 0.25, n_items) > 0.3)
        for task in range(6)
    ]
    return pd.concat([tasks[0][:targets_items], *tasks[1:]])


def test_with_many_shared_items_agreement_is_scikit_learns_kappa():
    table = annotators(np.random.default_rng(0), 600, 600)
    result = fit_table(table, all_tasks=True, folds=0)
    labels = table.pivot(index="item", columns="task", values="label")
    for first, second, agreement in result.similarity.itertuples(index=False):
        assert agreement == pytest.approx(
            cohen_kappa_score(labels[int(first)], labels[int(second)]), abs=0.01
        )
    assert "labelled the items that they share" in result.report


def test_the_targets_own_group_comes_first_though_the_columns_do_not_show_it():
    for seed in range(6):
        sources = fit_table(annotators(np.random.default_rng(seed), 300, 50), target=0, folds=0).sources
        assert set(sources["source"][:2]) == {"1", "2"}
        assert (
            "alike" not in sources["likeness"][2:].tolist()
            and "unlike" not in sources["likeness"][:2].tolist()
        )


def test_noisy_annotators_with_one_rule_are_not_called_unlike():
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.standard_normal((400, 3))).add_prefix("x").assign(item=range(400))
    table = pd.concat(
        [items.assign(task=task, label=items["x0"] > rng.logistic(size=400)) for task in range(4)]
    )
    sources = fit_table(table, target=0, folds=0).sources
    assert (sources["agreement_high"] < 0.5).all() and "unlike" not in sources["likeness"].tolist()


@pytest.mark.parametrize("n_items", [20, 60, 1000])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.85, 0.15], [0.4, 0.3, 0.2, 0.1]])
@pytest.mark.parametrize("kappa", [0.0, 0.4, 0.8])
def test_kappas_interval_holds_the_truth(n_items, shares, kappa):
    """The second task copies the first's label with the probability kappa, and else draws its own."""
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        first, drawn = rng.choice(len(shares), (2, n_items), p=shares)
        low, high = kappa_interval(first, np.where(rng.random(n_items) < kappa, first, drawn), len(shares))
        held.append(low <= kappa <= high)
    assert np.mean(held) >= 0.9
