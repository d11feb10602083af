import doctest
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import cpn
from cpn.ccn import Ambiguous, NeuronMemory, RecordMemory, Sensitivity

PEOPLE = [("Sarah", "Female", "1"), ("Mary", "Female", "2"), ("Zoë\0", "", "3")]
DEVICES = ["reference", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
def test_any_part_recalls_a_record(device):
    memory = RecordMemory(zones=3, device=device)
    assert memory.store(iter([*PEOPLE, list(PEOPLE[0])])).added.tolist() == [1, 1, 1, 0]
    cues = [(None, "", None), ("Sarah", "", None), ("Who", None, "1"), (None, "Female", None)]
    records = memory.recall(cues)
    assert records == [PEOPLE[2], None, None, PEOPLE[0]]
    assert [isinstance(record, Ambiguous) for record in records] == [False, False, False, True]
    assert pickle.loads(pickle.dumps(records[3])).ties == 2
    assert memory.find(cues, match="best").ties.tolist() == [1, 2, 1, 2]
    assert memory.records(memory.active(cues)[3]) == PEOPLE[:2]
    assert memory.recall([]) == []


def test_a_memory_is_a_set_that_can_be_saved(tmp_path):
    memory = RecordMemory(["name", "sex", "id"], neurons=3)
    memory.store(np.array(PEOPLE[:2]))
    assert memory.remove(PEOPLE[::2]).tolist() == [0, -1]
    memory.save(tmp_path / "m")
    for copy in RecordMemory.load(tmp_path / "m"), pickle.loads(pickle.dumps(memory)):
        assert (list(copy), copy.names, copy.neurons) == ([PEOPLE[1]], ("name", "sex", "id"), 3)
        assert PEOPLE[1] in copy
        assert PEOPLE[0] not in copy
    with pytest.raises(cpn.FileError, match="holds a cpn-record-memory"):
        NeuronMemory.load(tmp_path / "m")


def test_bytes_that_are_not_utf8_go_back_as_they_came():
    record = (b"caf\xe9".decode(errors="surrogateescape"), "1")
    memory = RecordMemory(2)
    memory.store([record, ("café", "2")])
    assert memory.recall([(record[0], None)]) == [record]
    assert memory.remove(list(memory)).tolist() == [0, 1]
    with pytest.raises(UnicodeEncodeError):
        memory.store([("\ud800", "1")])


@pytest.mark.parametrize(
    ("records", "error", "words"),
    [
        (PEOPLE[0], TypeError, "row 0 must be a tuple"),
        ([{"a": 1, "b": 2, "c": 3}], TypeError, "row 0 must be a tuple"),
        ([PEOPLE[0], ("a", "b", 3)], TypeError, "field 2 of row 1 must be a string"),
        ([PEOPLE[0], ("a", "b")], cpn.InvalidArgument, "row 1 has 2 fields"),
        ([("a", None, "c")], cpn.InvalidArgument, "no field in zone 1"),
        (PEOPLE, cpn.InvalidArgument, "full"),
    ],
)
def test_bad_records_are_named_and_none_is_stored(records, error, words):
    memory = RecordMemory(3, neurons=2)
    with pytest.raises(error, match=words):
        memory.store(records)
    assert len(memory) == 0


@pytest.mark.parametrize(("symbol", "shown"), [("日" * 40, "日" * 26), ("b\0c", "b")])
def test_a_symbol_too_many_is_named_in_whole_characters(symbol, shown):
    with pytest.raises(cpn.InvalidArgument, match=rf'"{shown}\.\.\." .* only 1 apart'):
        RecordMemory(1, tolerance=0.6).store([("a",), (symbol,)])


@pytest.mark.parametrize("device", DEVICES)
def test_neurons_take_several_signals_to_a_zone(device):
    memory = NeuronMemory(2, trained=Sensitivity(0.02, [0.1, 0.125]), outputs=1, device=device)
    memory.store([[0.25, 0.5], [0.75, 0.5]], outputs=[10, 20])
    cues = [[[0.26, 0.74], [np.nan, np.nan]], [[0, 1], [0, 1]]]
    np.testing.assert_array_equal(memory.recall(cues, [0.25, 0.5]), [[20], [np.nan]])
    assert memory.find(cues).ties.tolist() == [2, 0]
    memory.remove(0)
    assert memory.centres(memory.trained_neurons()).tolist() == [[0.75, 0.5]]
    with pytest.raises(cpn.InvalidArgument, match="2 at row 0, column 1"):
        memory.recall([[0, 2]])


def test_the_documentation_runs(tmp_path, monkeypatch):
    assert doctest.testmod(cpn.ccn) == (0, 3)
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "ccn.md").read_text()
    snippets = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    assert snippets
    exec("".join(snippets), {})
