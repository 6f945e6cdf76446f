import numpy as np
import pytest
from long_tables import long_table
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score

from reltask import AllTogetherClassifier, HierarchicalClassifier, TargetKFold

TABLE = long_table(40, [-1, -1], 100)
X, y, TASKS = TABLE.filter(regex="^x"), TABLE["label"], TABLE["task"]


def test_each_target_row_is_tested_once_and_its_item_leaves_every_task():
    items = np.arange(len(X)) % 20
    folds = list(TargetKFold(4, target=0, items=items).split(X, y, groups=TASKS))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(40))
    for train, test in folds:
        assert train.tolist() == np.flatnonzero(~np.isin(items, items[test])).tolist()


def test_scikit_learn_scores_the_target_with_and_without_routing():
    model, folds = HierarchicalClassifier(target=0), TargetKFold(3, target=0)
    plain = cross_val_score(model, X, y, groups=TASKS, cv=folds, params={"tasks": TASKS})
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, X, y, cv=folds, params={"groups": TASKS, "tasks": TASKS})
    by_hand = [
        (model.fit(X.iloc[train], y[train], TASKS[train]).predict(X.iloc[test]) == y[test]).mean()
        for train, test in folds.split(X, groups=TASKS)
    ]
    assert plain.tolist() == routed.tolist() == by_hand


def test_a_search_prefers_what_is_best_for_the_target():
    from sklearn.pipeline import Pipeline

    pooled, own = AllTogetherClassifier(target=0), HierarchicalClassifier(target=0)
    search = GridSearchCV(
        Pipeline([("model", pooled)]), {"model": [pooled, own]}, cv=TargetKFold(3, target=0)
    )
    assert search.fit(X, y, groups=TASKS, model__tasks=TASKS).best_index_ == 1


@pytest.mark.parametrize(
    ("splits", "target", "groups", "message"),
    [
        (2, 0, None, "groups=tasks"),
        (2, 7, TASKS, "No row belongs"),
        (41, 0, TASKS, "too few"),
        (1, 0, TASKS, "at least 2"),
    ],
)
def test_mistakes_are_named(splits, target, groups, message):
    with pytest.raises(ValueError, match=message):
        next(TargetKFold(splits, target=target).split(X, y, groups))
