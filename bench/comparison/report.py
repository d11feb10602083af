"""Turns outcomes into Markdown."""

from itertools import product
from statistics import geometric_mean
from typing import Any

from . import gpu
from .contest import OURS, Outcome
from .recall import JUDGED_ROWS, PROBE_SHAPES
from .training import BATCH_EPOCHS

CAPTIONS = {
    "recall": f"the share of up to {JUDGED_ROWS} sampled rows that differ from float64, if any do",
    "store": "whether the first answer, which is timed too, is wrong",
    "batch": f"the quantisation error after {BATCH_EPOCHS} epochs",
    "online": "the quantisation error after one epoch",
}
# The fields that cpn is measured against on a GPU, by the end of their members' names.
GPU_FIELDS = {"all peers": "", "the float32 peers": "/float32"}


def probe_summary(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    """The mean and least speedup for each k at which all the probe shapes ran."""
    summary = {}
    for k, also in product((1, 3), ((), ("numpy",))):
        probes = [each for each in outcomes if each.probe and each.name.endswith(f"/k{k}")]
        speedups = [speedup for each in probes if (speedup := each.speedup(also))]
        if len(speedups) == len(PROBE_SHAPES):
            peers = [name for name in (*probes[0].rivals, *also) if name in probes[0].figures]
            summary[k, tuple(peers)] = {
                "k": k,
                "peers": peers,
                "geometric_mean": geometric_mean(speedups),
                "least": min(speedups),
            }
    return list(summary.values())


def fastest(outcome: Outcome, suffix: str) -> str | None:
    """Of the peers that ran and whose names end so."""
    names = [name for name in outcome.figures if name != OURS and name.endswith(suffix)]
    return min(names, key=lambda name: outcome.figures[name].seconds, default=None)


def gpu_summary(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    """The mean and least speedup for each k at which all the probe shapes ran with no failure."""
    summary = []
    for k, (peers, suffix) in product((1, 3), GPU_FIELDS.items()):
        speedups = [
            each.figures[name].seconds / each.figures[OURS].seconds
            for each in outcomes
            if each.probe and each.name.endswith(f"/k{k}") and each.speedup()
            if (name := fastest(each, suffix))
        ]
        if len(speedups) == len(gpu.PROBE_SHAPES):
            mean = geometric_mean(speedups)
            summary.append(
                {"k": k, "peers": [peers], "geometric_mean": mean, "least": min(speedups)}
            )
    return summary


def gpu_table(outcomes: list[Outcome]) -> list[str]:
    """The fastest peers alone, since the full tables are wide."""
    rows = [["Case", OURS, *(f"Fastest of {peers}" for peers in GPU_FIELDS), "Failed"], ["---"] * 5]
    for outcome in outcomes:
        job = outcome.name.partition("/")[0]
        best = [fastest(outcome, suffix) for suffix in GPU_FIELDS.values()]
        cells = [f"{name}: {cell(job, outcome, name)}" if name else "" for name in best]
        rows.append([outcome.name, cell(job, outcome, OURS), *cells, ", ".join(outcome.failures)])
    return ["### Summary", "", *(f"| {' | '.join(row)} |" for row in rows), ""]


def cell(job: str, outcome: Outcome, name: str) -> str:
    if name not in outcome.figures:
        return "failed" if name in outcome.failures else ""
    figure = outcome.figures[name]
    milliseconds = 1000 * figure.seconds
    text = f"{milliseconds:.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}"
    if name != OURS and OURS in outcome.figures:
        text += f", {figure.seconds / outcome.figures[OURS].seconds:.2f}x"
    if job in ("batch", "online"):
        return f"{text} ({figure.quality:.7g})"
    return f"{text} ({figure.quality:.1%} wrong)" if figure.quality else text


def table(job: str, outcomes: list[Outcome]) -> list[str]:
    names = list(dict.fromkeys(n for each in outcomes for n in (*each.figures, *each.failures)))
    rivals = [name for name in names if any(name in each.rivals for each in outcomes)]
    rows = [["Rows x units x dim", *names, "Speedup"], ["---", *["---:"] * (len(names) + 1)]]
    for outcome in outcomes:
        speedup = outcome.speedup()
        cells = [cell(job, outcome, name) for name in names]
        last = f"{speedup:.2f}x" if speedup else ""
        rows.append([outcome.name.removeprefix(f"{job}/"), *cells, last])
    return [
        f"### {job.capitalize()}",
        "",
        f"Milliseconds, their ratio to cpn's, and in brackets {CAPTIONS[job]}.",
        *([f"The speedup is over the fastest of: {', '.join(rivals)}."] if rivals else []),
        "",
        *(f"| {' | '.join(row)} |" for row in rows),
        "",
    ]


def markdown(setting: dict[str, Any], outcomes: list[Outcome]) -> str:
    def listed(facts: dict[str, str]) -> str:
        return ", ".join(f"{name} {value}" for name, value in sorted(facts.items()))

    on_gpu = setting["device"] == "cuda"
    backends = {each.figures[OURS].variant for each in outcomes if OURS in each.figures}
    lines = [
        f"{setting['processor']}; threads: {setting['threads']}; best of {setting['rounds']}.",
        f"Versions: {listed(setting['versions'])}.",
        *([] if on_gpu else [f"BLAS kernels: {listed(setting['blas_kernels'])}."]),
        *(["All are held to AVX2."] if setting["avx2"] else []),
        *(f"cpn ran on {backend}." for backend in sorted(backends)),
        "",
    ]
    if on_gpu:
        lines += gpu_table(outcomes)
    for job in CAPTIONS:
        if group := [outcome for outcome in outcomes if outcome.name.startswith(job)]:
            lines += table(job, group)
    lines += [
        f"- The probe shapes at k = {each['k']}, over the fastest of {', '.join(each['peers'])}"
        f": geometric mean {each['geometric_mean']:.2f}x, least {each['least']:.2f}x."
        for each in (gpu_summary if on_gpu else probe_summary)(outcomes)
    ]
    lines += [
        f"- {outcome.name}: {name} failed with {reason}"
        for outcome in outcomes
        for name, reason in outcome.failures.items()
    ]
    return "\n".join(lines).rstrip() + "\n"
