"""Draws how many times faster than Heat each piece of work was."""

from pathlib import Path

from matplotlib.figure import Figure
from report import Row


def draw(rows: list[Row], path: Path) -> None:
    timed = [row for row in rows if row.against.startswith("Heat") and row.against.endswith(" s")]
    timed = [row for row in timed if not row.work.endswith("CPU")][::-1]
    ratios = [min(row.ratios) for row in timed]
    figure = Figure(figsize=(8, 1 + 0.32 * len(timed)), layout="constrained")
    axes = figure.subplots()
    names = [row.work.replace("`", "").removesuffix(", wall").split(" templates")[0] for row in timed]
    bars = axes.barh(names, ratios, color="#c2410c", log=True)
    axes.bar_label(bars, [f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×" for ratio in ratios], padding=4)
    axes.set(xlim=(1, 3 * max(ratios)), xlabel="Heat's wall time over calor's, in calor's worst phase")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
