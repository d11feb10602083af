"""The harness of compare.py, on mock contestants and tiny shapes, and the chart."""

import json
import os
import signal
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from xml.etree import ElementTree

import chart
import numpy as np
import pytest
from comparison import contest, gpu, gpu_peers, recall, report, storing
from comparison.apart import Failure, Workers, compete, hold_apart
from comparison.contest import Case, Contest, Figure, Outcome, Settings
from comparison.data import Shape

TINY = Settings(threads=1, scale=0.002)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(contest, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(contest, "TURN_SECONDS", 0)


def hurry(enter, rounds):
    contest.PAUSE_SECONDS = contest.TURN_SECONDS = 0
    return compete(enter, rounds)


def tell_process():
    return {"only": os.getpid}


def refuse():
    raise ImportError("not installed")


def test_a_peer_that_raises_or_dies_loses_nothing_else():
    contestants = {"dies": partial(os._exit, 3), "cpn": tell_process, "raises": refuse}
    case = Case("recall/1x1x1/k1", lambda: Contest(contestants, float), ("dies", "raises"))
    with closing(Workers(limit=60)) as workers:
        first = hold_apart(case, bool, 2, workers, hurry)
        contestants["dies"] = tell_process
        second = hold_apart(case, lambda name: name != "raises", 2, workers, hurry)

    assert list(first.figures) == ["cpn"]
    assert "status 3" in first.failures["dies"]
    assert "ImportError: not installed" in first.failures["raises"]
    assert first.speedup() is None
    assert not second.failures
    assert second.figures["cpn"].quality == first.figures["cpn"].quality
    assert len({os.getpid(), *(figure.quality for figure in second.figures.values())}) == 3


def test_a_peer_that_hangs_is_ended():
    workers = Workers(limit=0.1)
    with pytest.raises(Failure, match="no answer"):
        workers.call("hangs", signal.pause)
    assert not workers.running


def test_the_judge_knows_order_gaps_thresholds_and_units_out_of_range():
    stored = np.array([[0, 0], [1, 9], [3, 0]], np.float32)
    search = recall.Search(stored, np.array([[1, 0]], np.float32), k=2, threads=1)
    masked = replace(search, queries=np.array([[1, np.nan]], np.float32), masked=True)
    for asked, right, wrong in [
        (search, [0, 2], [2, 0]),
        (search, [0, 2], [0, -1]),
        (search, [0, 2], [0, 99]),
        (masked, [1, 0], [0, 2]),
        (replace(search, threshold=2), [0, -1], [0, 2]),
    ]:
        judge = recall.float64_judge(asked)
        assert (judge(np.array([right])), judge(np.array([wrong]))) == (0, 1)


def test_cpn_and_its_peers_agree_on_partial_cues_thresholds_and_storing():
    cases = [case for case in recall.cases(TINY) if "-partial" in case.name or "-thr" in case.name]
    assert len(cases) == 4
    for case in (*cases, next(storing.cases(TINY))):
        outcome = contest.hold(case, lambda name: name != "faiss", threads=1, rounds=1)
        assert not outcome.failures
        assert {"cpn", "sklearn"} <= outcome.figures.keys()
        assert not any(figure.quality for figure in outcome.figures.values()), case.name


def test_gpu_contestants_find_their_own_case_in_the_files(tmp_path):
    stage = gpu.Stage(tmp_path, TINY)
    for shape, k in [(Shape(9, 7, 5), 1), (Shape(9, 7, 5), 3), (Shape(4, 6, 2), 1)]:
        prepared = gpu.prepare_recall(stage, shape, k, gpu.RECALL_PEERS)
        job, precision = prepared.contestants["torch/tf32"].args
        units, rows = (np.load(job.folder / f"{name}.npy") for name in ("units", "rows"))
        assert (job.k, precision, units.shape) == (k, "tf32", (shape.units, shape.dim))
        assert prepared.judge(recall.numpy_finder(units, k, 1)(rows)) == 0


def test_a_matrix_product_takes_blocks_that_fit_and_are_worth_a_call():
    assert gpu_peers.block_rows(range(1024), range(10**6)) == {"32 MiB": 8192, "2 GiB": 524288}
    assert gpu_peers.block_rows(range(2**20), range(16384)) == {"2 GiB": 512}
    assert gpu_peers.block_rows(range(2**20), range(1)) == {"2 GiB": 1}


def outcome_of(name, seconds, probe=True):
    figures = {peer: Figure(time, 0, "<&>") for peer, time in seconds.items()}
    return Outcome(name, tuple(seconds.keys() - {"cpn"}), probe, figures)


def test_the_gpu_means_leave_out_clusters_and_need_every_peer():
    seconds = {"cpn": 1, "torch/float32": 9, "flashlib/float32": 8, "flashlib/16-bit": 2}
    outcomes = [outcome_of(f"recall/{shape}/k1", seconds) for shape in gpu.PROBE_SHAPES]
    outcomes.append(outcome_of("recall/1x1x1-clusters/k1", seconds | {"cpn": 100}, probe=False))
    means = [each["geometric_mean"] for each in report.gpu_summary(outcomes)]
    assert means == pytest.approx([2, 8])

    outcomes[0].failures["torch/float32"] = "out of memory"
    assert report.gpu_summary(outcomes) == []


def test_the_chart_measures_against_the_fastest_peer_and_escapes_its_text():
    outcomes = [
        outcome_of("recall/2000x12x3/k1", {"cpn": 1, "faiss": 9, "a<b": 4}),
        outcome_of("recall/2000x12x3/k3", {"cpn": 2, "faiss": 1}),
        outcome_of("store/12x3", {"cpn": 1, "faiss": 7}),
    ]
    outcomes[1].failures["sklearn"] = "absent"
    figures = {"setting": {"processor": "A & B"}, "cases": [asdict(each) for each in outcomes]}
    svg = ElementTree.fromstring(chart.draw(json.loads(json.dumps(figures)), "</svg>"))

    words = [element.text for element in svg.iterfind("{*}text")]
    bars = [float(element.get("width")) for element in svg.iterfind("{*}rect")][2:]
    assert words[:2] == ["</svg>", "A & B; <&>"]
    assert {f"{chart.times(4, 1)} a<b", f"{chart.times(0.5, 2)} faiss *"} <= set(words)
    assert len(bars) == 2
    assert bars[0] / bars[1] == pytest.approx(8, rel=0.01)
    with pytest.raises(ValueError, match="no recall case"):
        chart.draw(figures | {"cases": []}, "")
