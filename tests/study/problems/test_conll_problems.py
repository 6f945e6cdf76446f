"""From CoNLL files to problems, scores and claims."""

import math
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression

from reltask.sequences import Cascade, JointLabeller, LinearChainCRF
from reltask.study.analysis.claims.replicates import IndexedTable
from reltask.study.analysis.claims.sequences import CLAIMS
from reltask.study.fitting import labelling
from reltask.study.fitting.labelling import words_and_labels
from reltask.study.problems.base import Seeds
from reltask.study.problems.conll import read_conll
from reltask.study.problems.sequences import SequencesSettings, generate
from reltask.support.errors import UserError

COLUMNS = ["word", "pos", "chunk"]
CLEAN = "Zoë NNP B-NP\npaid VBD B-VP\n\n# # B-NP\n5 CD I-NP\n\n"


def fields(content):
    content = content.encode() if isinstance(content, str) else content
    return [[token.fields for token in sentence] for sentence in read_conll(content, "mine.txt", COLUMNS)]


def as_conll(X, y):
    return "".join(
        "".join(f"{word} {' '.join(labels)}\n" for word, labels in zip(*sentence, strict=True)) + "\n"
        for sentence in zip(X, y, strict=True)
    )


def problem(replicate=0, corpora=None, **settings):
    (made,) = generate(SequencesSettings(**settings), [Seeds(1, "exp", "domain", replicate)], corpora or {})
    return made


@pytest.fixture
def saved(tmp_path):
    def save(text, name="train.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t").replace("\n\n", "\n\t\t\n\n"),
        CLEAN.replace(" ", "   ").replace("\n", " \n  "),
        CLEAN.replace(" NNP", "\tNNP"),
        "\ufeff" + CLEAN,
        "\n-DOCSTART- -X- O\n" + CLEAN.replace("\n\n", "\n-DOCSTART-\n"),
        "Word POS Chunk\n" + CLEAN,
        "# newdoc\n# sent_id = 1\n# text = Zoë paid\n" + CLEAN,
    ],
)
def test_files_as_people_save_them_read_alike(variant):
    assert fields(variant) == [
        [["Zoë", "NNP", "B-NP"], ["paid", "VBD", "B-VP"]],
        [["#", "#", "B-NP"], ["5", "CD", "I-NP"]],
    ]


def test_ranges_and_empty_nodes_are_skipped_only_where_tokens_are_numbered():
    assert fields("1-2 del _\n1 de O\n2 el O\n2.1 _ _\n") == [[["1", "de", "O"], ["2", "el", "O"]]]
    assert [token[0] for token in fields("won VBD O\n4-5 CD B-NP\n")[0]] == ["won", "4-5"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_and_bilou_tags(tmp_path, encoding):
    text = "Zoë N U-PER\nin P O\nNew N B-LOC\nTown N L-LOC\n\n"
    (tmp_path / "train.txt").write_text(text + text.replace("in", "at"), encoding=encoding)
    made = problem(train_file=str(tmp_path / "train.txt"), encoding=encoding, sentences=1)
    [words], [labels] = words_and_labels(made["train"])
    assert words[0] == "Zoë" and [tag for _, tag in labels] == ["S-PER", "O", "B-LOC", "E-LOC"]


def test_a_word_may_hold_a_space_between_tabs_or_a_no_break_space():
    assert fields("New York\tNNP\tB-NP\n1\xa0000 CD B-NP") == [
        [["New York", "NNP", "B-NP"], ["1\xa0000", "CD", "B-NP"]]
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "short NN\n", r"mine.txt, line 7: expected 3 columns \(word, pos, chunk\).* found 2"),
        ("a DT B-NP\ntoo many of them\n", "line 2: .* found 4"),
        ("New York\t\tB-NP\n", "line 1: .* found 2"),
        (b"a DT B-NP\n" + CLEAN.encode("cp1252"), "line 2: this is not UTF-8"),
        ("\n\n", "no sentences"),
        ("a DT O\n" * 2001, "line 2001: .* empty line"),
        ("a" * 501 + " DT O\n", "line 1: .* 500 characters"),
    ],
    ids=range(7),
)
def test_a_malformed_line_is_reported_with_its_number(content, message):
    with pytest.raises(UserError, match=message):
        fields(content)


def test_the_public_corpus_keeps_noun_phrases_and_its_whole_test_set(tmp_path, toy_corpus):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.writestr("train.txt", as_conll(*toy_corpus(30)))
        archive.writestr("test.txt", CLEAN + "1 LS I-LST\n")
    first, again, second = (
        problem(at, {"conll2000": tmp_path / "corpus.zip"}, sentences=5) for at in (0, 0, 1)
    )
    assert words_and_labels(first["test"]) == (
        [["Zoë", "paid"], ["#", "5"], ["1"]],
        [[("NNP", "B-NP"), ("VBD", "O")], [("#", "B-NP"), ("CD", "I-NP")], [("LS", "O")]],
    )
    assert (
        words_and_labels(first["train"])
        == words_and_labels(again["train"])
        != words_and_labels(second["train"])
    )
    assert len(words_and_labels(first["train"])[0]) == 5
    assert SequencesSettings().corpora() == ["conll2000"]


def test_own_files_name_their_columns_and_keep_every_type_of_chunk(saved):
    settings = {
        "train_file": saved("1 B-PER Ada NNP\n2 B-LOC Oslo NNP\n"),
        "test_file": saved("1 O ran VBD\n", "test.txt"),
        "columns": ["id", "entity", "form", "tag"],
        "word_column": "form",
        "label_columns": ["tag", "entity"],
        "sentences": 1,
    }
    assert words_and_labels(problem(**settings)["train"]) == (
        [["Ada", "Oslo"]],
        [[("NNP", "B-PER"), ("NNP", "B-LOC")]],
    )
    assert words_and_labels(problem(**settings, chunk_types=["LOC"])["train"])[1] == [
        [("NNP", "O"), ("NNP", "B-LOC")]
    ]
    assert SequencesSettings(**settings).corpora() == []
    assert [path.name for path in SequencesSettings(**settings).files()] == ["train.txt", "test.txt"]
    with pytest.raises(UserError, match="replicates: 1"):
        problem(replicate=1, **settings)


def test_a_held_out_sentence_is_never_trained_on_even_if_the_file_repeats_it(saved):
    path = saved("".join(f"w{number % 20} NN B-NP\n\n" for number in range(100)))
    made = problem(train_file=path, sentences=80)
    train, test = ({words[0] for words in words_and_labels(made[part])[0]} for part in ("train", "test"))
    assert (len(train), len(test), train & test) == (16, 4, set())
    assert words_and_labels(problem(1, train_file=path, sentences=80)["test"]) != words_and_labels(
        made["test"]
    )


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN, {"sentences": 2}, "only 1 to train on"),
        (CLEAN, {"label_columns": ["chunk", "pos"]}, "line 1: 'NNP' in column 'pos' is no chunk tag"),
        (CLEAN, {"chunk_types": ["np"]}, "Did you mean 'NP'"),
        ("a DT O\n", {}, "marks no chunk"),
        ("".join(f"a {number} B-NP\n\n" for number in range(501)), {}, "'pos' has 501 different labels"),
    ],
    ids=range(5),
)
def test_files_that_do_not_suit_the_settings_are_explained(saved, text, settings, message):
    with pytest.raises(UserError, match=message):
        problem(train_file=saved(text), **settings)


def test_testing_on_the_training_file_is_refused(saved):
    with pytest.raises(UserError, match="`test_file` is `train_file`"):
        problem(train_file=saved(CLEAN), test_file=saved(CLEAN), sentences=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_file": "a"}, "needs a `train_file`"),
        ({"columns": ["word", "tag"]}, "needs a `train_file`"),
        ({"label_columns": ["pos", "chunks"]}, "Did you mean 'chunk'"),
        ({"label_columns": ["word", "chunk"]}, "named twice"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        SequencesSettings(**settings)


def test_reading_the_config_imports_nothing_slow():
    slow = {"numba", "scipy", "sklearn", "pandas"}
    code = f"import sys, reltask.study.problems.sequences; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class Fixed:
    def __init__(self, predictions):
        self.predictions = predictions

    def fit(self, X, y):
        pass

    def predict(self, X):
        return self.predictions


def test_scores_by_hand(saved):
    made = problem(train_file=saved(CLEAN), test_file=saved(CLEAN, "test.txt"), sentences=1)
    predictions = [[("NN", "B-NP"), ("VBD", "B-VP")], [("#", "B-NP"), ("CD", "B-NP")]]
    assert labelling.score(Fixed(predictions), made, None) == pytest.approx(
        {"pos_accuracy": 75, "np_f1": 400 / 7, "joint_accuracy": 50, "converged": True}
    )
    with pytest.raises(ValueError, match="one label per word and task"):
        labelling.score(Fixed([["O", "O"], ["O", "O"]]), made, None)


def test_a_method_is_scored_only_on_what_it_predicts(saved, toy_corpus):
    made = problem(train_file=saved(as_conll(*toy_corpus(40))), sentences=25)
    alone, joint = (labelling.score(kind(), made, None) for kind in (LinearChainCRF, JointLabeller))
    assert math.isnan(alone["pos_accuracy"]) and math.isnan(alone["joint_accuracy"])
    assert min(alone["np_f1"], joint["np_f1"], joint["pos_accuracy"], joint["joint_accuracy"]) > 90


def test_a_classifier_of_rows_is_turned_away():
    assert labelling.unsuitable(Cascade, None) is None
    assert "labeller of sentences" in labelling.unsuitable(LogisticRegression, None)
    assert "rows" in labelling.unsuitable(Cascade, "pooled")


@pytest.mark.parametrize(("step", "verdict"), [(1, "reproduced"), (-1, "not reproduced")])
def test_claims_follow_the_scores(step, verdict):
    order = [
        "chunker_only",
        "cascade_weak",
        "cascade",
        "factorial",
        "cascade_margin",
        "joint_unsmoothed",
        "joint",
    ]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"domain": domain, "replicate": replicate, "method": method}
        | dict.fromkeys(["np_f1", "pos_accuracy", "joint_accuracy"], 85 + step * rank + rng.normal(0, 0.1))
        for domain in ("n223", "n447")
        for replicate in range(8)
        for rank, method in enumerate(order)
    )
    assert {claim.judge({"exp4": IndexedTable.of(table)}, "exp4", {}).verdict for claim in CLAIMS} == {
        verdict
    }
