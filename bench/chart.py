"""Draws the recall cases of compare.py's JSON as an SVG: cpn's speedup over the fastest peer.

It needs only the standard library. The chart has no background, and colours that read on both
light and dark pages.
"""

import argparse
import json
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

OURS = "cpn"
BY = " \N{MULTIPLICATION SIGN} "
WIDTH = 820
LEFT = 270  # Where bars start.
RIGHT = 640  # Where the longest may end, which leaves room for its label.
TOP = 84
BAR = 13
GAP = 9
INK = "#767f89"
COLOURS = ("#2f81f7", "#d9730d", "#2da44e", "#a371f7")


@dataclass(frozen=True)
class Bar:
    k: int
    speedup: float
    peer: str
    complete: bool  # Whether every peer ran.


def read_bars(cases: list[dict[str, Any]]) -> dict[str, list[Bar]]:
    """By the shape's name. Every peer that ran counts, whatever its accuracy or method."""
    shapes: dict[str, list[Bar]] = {}
    for case in cases:
        name = re.fullmatch(r"recall/(.*)/k(\d+)", case["name"])
        seconds = {peer: figure["seconds"] for peer, figure in case["figures"].items()}
        ours = seconds.pop(OURS, None)
        if name and ours and seconds:
            peer = min(seconds, key=seconds.__getitem__)
            bar = Bar(int(name[2]), seconds[peer] / ours, peer, not case["failures"])
            shapes.setdefault(name[1], []).append(bar)
    return shapes


def label(shape: str) -> str:
    """From 8192x65536x128-clusters to 8,192 x 65,536 x 128, clusters."""
    sizes, *kinds = shape.split("-")
    numbers = (f"{int(size):,}" for size in sizes.split("x"))
    return ", ".join([BY.join(numbers), *kinds])


def times(value: float, digits: int = 0) -> str:
    return f"{value:.{digits}f}\N{MULTIPLICATION SIGN}"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{BAR - 2}"'
    return f'<rect x="{x:.1f}" y="{y + 1:.1f}" {size} rx="2" fill="{colour}"/>'


def rule(x: float, top: float, bottom: float, style: str) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{INK}" {style}/>'


def subtitle(report: dict[str, Any]) -> str:
    backends = {
        case["figures"][OURS]["variant"] for case in report["cases"] if OURS in case["figures"]
    }
    return f"{report['setting']['processor']}; {', '.join(sorted(backends))}"


def draw(report: dict[str, Any], title: str) -> str:
    shapes = read_bars(report["cases"])
    bars = [bar for group in shapes.values() for bar in group]
    if not bars:
        raise ValueError("it has no recall case in which both cpn and a peer ran")
    ks = sorted({bar.k for bar in bars})
    colours = {k: COLOURS[index % len(COLOURS)] for index, k in enumerate(ks)}
    most = max(1, *(bar.speedup for bar in bars))
    step = min(
        s for power in range(12) for s in (10**power, 2 * 10**power, 5 * 10**power) if most <= 8 * s
    )
    end = math.ceil(most / step) * step
    scale = (RIGHT - LEFT) / end
    bottom = TOP + BAR * len(bars) + GAP * (len(shapes) - 1) + 4

    parts = [
        text(12, 22, title, 'font-size="16" font-weight="600"'),
        text(12, 42, subtitle(report)),
        text(
            LEFT - 10,
            TOP - 14,
            BY.join(("Rows", "units", "dim")),
            'text-anchor="end" font-weight="600"',
        ),
    ]
    for index, k in enumerate(ks):
        x = LEFT + 72 * index
        parts += [box(x, TOP - 25, 14, colours[k]), text(x + 19, TOP - 14, f"k = {k}")]
    for tick in sorted({*range(step, end + 1, step), *([1] if step <= 2 else [])}):
        parts.append(text(LEFT + tick * scale, bottom + 15, times(tick), 'text-anchor="middle"'))
        parts.append(rule(LEFT + tick * scale, TOP - 4, bottom, 'opacity="0.18"'))

    y = TOP
    for shape, group in shapes.items():
        parts.append(
            text(LEFT - 10, y + BAR * len(group) / 2 + 4, label(shape), 'text-anchor="end"')
        )
        for bar in group:
            figure = times(bar.speedup, 1 if bar.speedup >= 1 else 2)
            words = f"{figure} {bar.peer}{'' if bar.complete else ' *'}"
            parts.append(box(LEFT, y, bar.speedup * scale, colours[bar.k]))
            parts.append(
                text(LEFT + max(bar.speedup, 1) * scale + 5, y + 10.5, words, 'font-size="11"')
            )
            y += BAR
        y += GAP
    parts.append(rule(LEFT + scale, TOP - 4, bottom, 'stroke-dasharray="3 3"'))

    note = "Each bar names its fastest peer. Left of the dashed line, the peer is faster."
    if not all(bar.complete for bar in bars):
        note += " * Another peer failed."
    parts.append(text(12, bottom + 38, note))
    height = bottom + 50
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}" role="img" fill="{INK}" font-size="12"'
            ' font-family="Helvetica, Arial, sans-serif">',
            f"<title>{escape(title)}</title>",
            *parts,
            "</svg>\n",
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="from compare.py --json")
    parser.add_argument("svg", type=Path, help="the chart to write")
    parser.add_argument("--title", default="Exact recall: speedup over the fastest peer")
    arguments = parser.parse_args()
    try:
        chart = draw(json.loads(arguments.json.read_bytes()), arguments.title)
        arguments.svg.write_text(chart, encoding="utf-8")
    except OSError as error:
        parser.exit(2, f"chart.py: {error}\n")
    except (KeyError, TypeError, ValueError) as error:
        parser.exit(2, f"chart.py: {arguments.json} is not usable as compare.py's JSON: {error}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
