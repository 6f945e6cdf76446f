"""What Python's users hand in, and the types that they get back."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from long_tables import long_table

from reltask import fit_table, load_model
from reltask.cli.main import main
from reltask.support.errors import UserError

TABLE = long_table(40, [1, 1], source_rows=80).assign(town=np.resize(["Bern", "Thun", None], 200))


class OnlyArrow:
    """All that a frame of another library is known to have."""

    def __init__(self, frame):
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        self._table = table.set_column(table.num_columns - 1, "town", table["town"].cast(pa.string_view()))

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (False, True), (1.0, 2.0), (0.5, 1.5), ("0", "1"), ("no", "yes")], ids=repr
)
def test_labels_come_back_in_their_own_type(tmp_path, no, yes):
    table = TABLE.assign(label=TABLE["label"].map({False: no, True: yes}))
    open_rows = table.assign(label=table["label"].astype(object).mask(table.index < 5, None))
    result = fit_table(open_rows, target=0, positive=yes, folds=0)
    result.save(tmp_path)
    model = load_model(tmp_path)
    assert model.classes == [no, yes] and isinstance(model.classes[0], bool) == isinstance(no, bool)
    assert (model.predict(table)["prediction"] == table["label"]).mean() > 0.8
    assert result.rows["label"][5:].tolist() == table["label"][5:].tolist()
    for predictions in (result.predictions, model.adapt(open_rows[:40].assign(task=9)).predictions):
        assert len(predictions) == 5 and set(predictions["prediction"]) <= {no, yes}


def test_a_files_labels_are_typed_as_pandas_reads_them_and_written_as_they_were_spelled(tmp_path):
    TABLE.assign(label=TABLE["label"].astype(str).str.upper()).to_csv(path := tmp_path / "t.csv", index=False)
    assert main(["fit", str(path), "--target", "0", "--folds", "0", "--out", str(tmp_path)]) == 0
    assert main(["predict", str(tmp_path), str(path), "--out", str(tmp_path / "new.csv")]) == 0
    assert set(pd.read_csv(tmp_path / "new.csv", dtype=str)["prediction"]) == {"TRUE", "FALSE"}
    table = pd.read_csv(path)
    assert (load_model(tmp_path).predict(table)["prediction"] == table["label"]).mean() > 0.8


def test_one_number_against_the_rest_stays_a_number():
    table = TABLE.assign(label=np.where(TABLE["label"], 7, TABLE.index % 2))
    predicted = fit_table(table, target=0, positive=7, folds=0).model.predict(table)["prediction"]
    assert set(predicted) == {7, "not 7"}


def test_any_arrow_frame_and_a_dict_give_what_a_data_frame_does():
    model = fit_table(TABLE, target=0, folds=0).model
    assert fit_table(OnlyArrow(TABLE), target=0, folds=0).model.to_json() == model.to_json()
    expected = model.predict(TABLE)
    for table in (OnlyArrow(TABLE), pa.table(TABLE), TABLE.to_dict("list")):
        pd.testing.assert_frame_equal(model.predict(table), expected)
    for row in range(3):
        for values in (TABLE.iloc[row].to_dict(), TABLE.iloc[row]):
            assert model.predict(values)["probability"].item() == pytest.approx(expected["probability"][row])
    with pytest.raises(UserError, match="ndarray is no table"):
        model.predict(np.zeros((2, 9)))
    with pytest.raises(UserError, match="lacks columns"):
        model.predict({"x0": 1.0})


def test_a_model_that_has_predicted_can_be_pickled():
    table = TABLE.assign(note=np.resize(["good soup", "bad soup", "good room"], 200))
    for method in ("adaptive", "rsm"):
        model = fit_table(table, target=0, text="note", method=method, folds=0).model
        expected = model.predict(table)
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(table), expected)
