import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from reltask.sequences.spans import span_f1, spans

TAGS = st.sampled_from(["O", "O", "B-NP", "I-NP", "I-NP", "B-VP", "I-VP", "E-NP", "S-NP", "B-A-B", "I-A-B"])


@given(st.lists(st.lists(st.tuples(TAGS, TAGS | st.none()), min_size=1, max_size=12), min_size=1, max_size=8))
def test_f1_agrees_with_seqevals_default_mode(sentences):
    truth = [[true for true, _ in sentence] for sentence in sentences]
    predicted = [[mistake or true for true, mistake in sentence] for sentence in sentences]
    assert span_f1(truth, predicted) == pytest.approx(100 * f1_score(truth, predicted, zero_division=0))


def test_a_chunk_may_begin_with_i_and_ends_when_its_type_changes():
    tags = ["I-NP", "I-NP", "I-VP", "O", "I-NP", "B-NP"]
    assert list(spans(tags)) == [("NP", 0, 2), ("VP", 2, 3), ("NP", 4, 5), ("NP", 5, 6)]


def test_chunks_do_not_cross_sentences_and_may_have_no_type():
    assert span_f1([["B"], ["I", "O"]], [["B"], ["B", "I"]]) == 50
