"""Turns outcomes into Markdown."""

from itertools import product
from statistics import geometric_mean
from typing import Any

from .contest import OURS, Outcome
from .recall import JUDGED_ROWS, PROBE_SHAPES
from .training import BATCH_EPOCHS

CAPTIONS = {
    "recall": f"the share of up to {JUDGED_ROWS} sampled rows that differ from float64, if any do",
    "batch": f"the quantisation error after {BATCH_EPOCHS} epochs",
    "online": "the quantisation error after one epoch",
}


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


def cell(job: str, outcome: Outcome, name: str) -> str:
    if name not in outcome.figures:
        return "failed" if name in outcome.failures else ""
    figure = outcome.figures[name]
    milliseconds = 1000 * figure.seconds
    text = f"{milliseconds:.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}"
    if name != OURS and OURS in outcome.figures:
        text += f", {figure.seconds / outcome.figures[OURS].seconds:.2f}x"
    if job != "recall":
        return f"{text} ({figure.quality:.7g})"
    return f"{text} ({figure.quality:.1%} wrong)" if figure.quality else text


def table(job: str, outcomes: list[Outcome]) -> list[str]:
    names = list(dict.fromkeys(n for each in outcomes for n in (*each.figures, *each.failures)))
    rivals = [name for name in names if name in outcomes[0].rivals]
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

    backends = {each.figures[OURS].variant for each in outcomes if OURS in each.figures}
    lines = [
        f"{setting['processor']}; threads: {setting['threads']}; best of {setting['rounds']}.",
        f"Versions: {listed(setting['versions'])}.",
        f"BLAS kernels: {listed(setting['blas_kernels'])}.",
        *(f"cpn ran on {backend}." for backend in sorted(backends)),
        "",
    ]
    for job in CAPTIONS:
        if group := [outcome for outcome in outcomes if outcome.name.startswith(job)]:
            lines += table(job, group)
    lines += [
        f"- The six probe shapes at k = {each['k']}, over the fastest of {', '.join(each['peers'])}"
        f": geometric mean {each['geometric_mean']:.2f}x, least {each['least']:.2f}x."
        for each in probe_summary(outcomes)
    ]
    lines += [
        f"- {outcome.name}: {name} failed with {reason}"
        for outcome in outcomes
        for name, reason in outcome.failures.items()
    ]
    return "\n".join(lines).rstrip() + "\n"
