"""A run's plots, as inline SVG. page.css gives them their colours."""

from collections import Counter
from collections.abc import Callable, Sequence
from html import escape

from streamer.evaluation.results import Run
from streamer.evaluation.scoring import FOUND
from streamer.printable import printable

LEFT, TOP, HEIGHT, BOTTOM, RIGHT = 40, 14, 200, 42, 24  # pixels
MATRIX_SIDE = 30  # the most classes shown
CELL, LETTER, GAP = 22, 7, 6  # pixels
LABEL_CHARACTERS = 30
NO_CLASS = "(none)"


def accuracy_over_time(run: Run) -> str:
    start = max(0, 2 * run.curve[0].position - run.curve[1].position)
    width, span = 560, run.records - start

    def x(position: float) -> float:
        return LEFT + width * max(position - start, 0) / span

    unit = 10 ** len(str(span // 40))
    stride = next(unit * times for times in (1, 2, 5, 10) if span <= 6 * unit * times)
    ticks = range(start + -start % stride, run.records + 1, stride)
    parts = _axes(width, [(x(tick), f"{tick:,}") for tick in ticks], "records")
    for alert in run.alerts:
        style = "found" if alert.verdict == FOUND else "false"
        parts.append(
            f'<path class="alert {style}" d="M{x(alert.position):.1f} {TOP}v{HEIGHT}">'
            f"<title>{_safe(alert.label)}: {alert.verdict}</title></path>"
        )
    for style in ("known", "new"):
        values = [(point.position, getattr(point, f"{style}_accuracy")) for point in run.curve]
        parts.append(_line(style, x, [(at, value) for at, value in values if value is not None]))
    return _svg(LEFT + width + RIGHT, TOP + HEIGHT + BOTTOM, "Accuracy over the stream", parts)


def reliability(run: Run) -> str:
    def x(confidence: float) -> float:
        return LEFT + HEIGHT * confidence

    parts = _axes(HEIGHT, [(x(tick), f"{tick:g}") for tick in (0, 0.5, 1)], "confidence")
    parts.append(_line("ideal", x, [(0, 0), (1, 1)]))
    total = sum(one.records for one in run.calibration)
    parts += [
        f'<circle cx="{x(one.confidence):.1f}" cy="{_y(one.accuracy):.1f}" '
        f'r="{2 + 9 * (one.records / total) ** 0.5:.1f}"><title>{one.records:,} records: '
        f"{one.confidence:.2f} sure, {one.accuracy:.2f} right</title></circle>"
        for one in run.calibration
    ]
    return _svg(LEFT + HEIGHT + RIGHT, TOP + HEIGHT + BOTTOM, "Accuracy by confidence", parts)


def confusion_matrix(run: Run) -> tuple[str, int, int]:
    """The plot, how many true classes it shows (those with most errors), and how many there are."""
    sizes: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for truth, said, records in run.confusion:
        sizes[truth] += records
        errors[truth] += records * (said != truth)
    rows = sorted(truth for truth, _ in errors.most_common(MATRIX_SIDE))
    cells = [cell for cell in run.confusion if cell[0] in rows]
    taken: Counter[str] = Counter()
    for _, said, records in cells:
        taken[said] += records
    others = [said for said, _ in taken.most_common() if said not in rows][: MATRIX_SIDE // 2]
    columns = rows + sorted(others)
    room = LETTER * min(max(map(len, [*columns, NO_CLASS])), LABEL_CHARACTERS) + GAP

    parts = []
    for place, label in enumerate(rows):
        y = room + (place + 0.5) * CELL
        parts.append(f'<text class="end" x="{room - GAP}" y="{y}">{_short(label)}</text>')
    for place, label in enumerate(columns):
        turn = f"translate({room + (place + 0.5) * CELL} {room - GAP}) rotate(-90)"
        parts.append(f'<text transform="{turn}">{_short(label or NO_CLASS)}</text>')
    for truth, said, records in (cell for cell in cells if cell[1] in columns):
        share = records / sizes[truth]
        left, top = (room + CELL * at for at in (columns.index(said), rows.index(truth)))
        parts.append(
            f'<rect class="{"known" if said == truth else "new"}" x="{left}" y="{top}" '
            f'width="{CELL - 1}" height="{CELL - 1}" opacity="{0.05 + 0.95 * share**0.7:.2f}">'
            f"<title>{_safe(truth)} as {_safe(said or NO_CLASS)}: {records:,}</title></rect>"
        )
        if share >= 0.05:
            middle = f'x="{left + CELL / 2}" y="{top + CELL / 2}"'
            parts.append(f'<text class="cell" {middle}>{100 * share:.0f}</text>')
    width, height = (room + CELL * len(side) for side in (columns, rows))
    return _svg(width, height, "Confusion matrix", parts), len(rows), len(sizes)


def _axes(width: int, ticks: list[tuple[float, str]], title: str) -> list[str]:
    parts = []
    for value in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path class="grid" d="M{LEFT} {_y(value)}h{width}"/>')
        parts.append(f'<text class="end" x="{LEFT - 6}" y="{_y(value)}">{value:g}</text>')
    below = TOP + HEIGHT + 14
    parts += [f'<text class="middle" x="{x:.1f}" y="{below}">{text}</text>' for x, text in ticks]
    return [*parts, f'<text class="middle" x="{LEFT + width / 2}" y="{below + 18}">{title}</text>']


def _line(style: str, x: Callable[[float], float], points: Sequence[tuple[float, float]]) -> str:
    corners = " ".join(f"{x(at):.1f},{_y(value):.1f}" for at, value in points)
    return f'<polyline class="{style}" points="{corners}"/>'


def _y(share: float) -> float:
    return TOP + HEIGHT * (1 - share)


def _svg(width: int, height: int, title: str, parts: list[str]) -> str:
    return (
        f'<svg role="img" aria-label="{title}" width="{width}" viewBox="0 0 {width} {height}">'
        f"{''.join(parts)}</svg>"
    )


def _short(label: str) -> str:
    cut = len(label) > LABEL_CHARACTERS
    return _safe(f"…{label[1 - LABEL_CHARACTERS :]}" if cut else label)


def _safe(text: str) -> str:
    return escape(printable(text))
