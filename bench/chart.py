#!/usr/bin/env python3
"""Draws the JSON lines of end_to_end.py, from stdin, as an SVG bar chart on stdout."""

import json
import sys
from html import escape

WIDTH, LABELS, BARS, ROW = 720, 130, 470, 22
SHOWN_PEERS = 3


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 15}" {style}>{escape(words)}</text>'


def panel(title: str, rates: dict[str, float], top: int) -> list[str]:
    """One element a row. Each panel has its own scale."""
    ranked = sorted(rates, key=lambda name: -rates[name])
    peers = [name for name in ranked if not name.startswith("cugray")]
    rows = [text(12, top, title, 'font-weight="bold"')]
    for name in (name for name in ranked if name not in peers[SHOWN_PEERS:]):
        y, length = top + ROW * len(rows), BARS * rates[name] / rates[ranked[0]]
        colour = "#a9b0b8" if name in peers else "#1f6feb"
        bar = f'<rect x="{LABELS}" y="{y + 3}" width="{length:.1f}" height="{ROW - 6}" fill="{colour}"/>'
        label = text(LABELS - 8, y, name, 'text-anchor="end"')
        rows.append(label + bar + text(LABELS + length + 6, y, f"{rates[name]:,.0f} MP/s"))
    return [*rows, ""]


def main() -> None:
    rows: list[str] = []
    for run in map(json.loads, sys.stdin):
        rates = {name: result["mps"] for name, result in run["results"].items()}
        rows += panel(run["title"], rates, 10 + ROW * len(rows))
    size = f'width="{WIDTH}" height="{ROW * len(rows)}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">')
    print(f'<rect {size} fill="white"/>', *filter(None, rows), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
