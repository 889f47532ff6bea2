"""The console's views as lines for a terminal. Users' text is made printable here."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from rich.cells import cell_len

from streamer.model.view import ClassDetail, ClassRow, Figures, Topic
from streamer.printable import printable

STATUS_NOTES = {"known": "", "new": "new, awaiting review", "retired": "silent"}


def as_json(value: object) -> str:
    """In ASCII, which msgspec does not offer, so that it too is safe to print."""
    return json.dumps(msgspec.to_builtins(value))


def summary(figures: Figures) -> list[str]:
    parts = [f"{figures.records:,} records", f"{figures.labels:,} labels"]
    if figures.scored:
        accuracy = _percent(figures.accuracy.get("leaf"))
        parts.append(f"accuracy {accuracy} on the latest {figures.scored:,}")
    return [", ".join([*parts, f"{figures.words:,} words"])]


def tree(classes: Sequence[ClassRow]) -> list[str]:
    if not classes:
        return ["The tree is empty: no label has arrived, and no group has formed."]
    depths = {0: -1}
    parents = {row.parent_id for row in classes}
    rows = []
    for row in classes:
        depths[row.class_id] = depths[row.parent_id] + 1
        name = "  " * depths[row.class_id] + row.name
        figures = [f"{row.predicted:,}", _percent(row.traffic), f"{row.labelled:,}"]
        figures.append(_percent(row.accuracy))
        if row.class_id in parents and not (row.predicted or row.labelled):
            figures = [""] * len(figures)  # a mere heading
        rows.append([str(row.class_id), name, *figures, STATUS_NOTES.get(row.status, row.status)])
    return _table(["id", "class", "records", "recent", "labels", "accuracy", ""], "><>>>><", rows)


def topics(largest_first: Sequence[Topic]) -> list[str]:
    rows = [[str(t.topic), _percent(t.share), " ".join(t.words)] for t in largest_first if t.words]
    return _table(["topic", "share", "words"], ">><", rows) if rows else ["No topics yet."]


def detail(page: ClassDetail) -> list[str]:
    row, description = page.row, page.description
    examples = [
        f"{one['id']}  {one['text'] or ' '.join(one.get('words', []))}"
        for one in description.get("examples", [])
    ]
    facts: dict[str, list[Any]] = {
        "status": [STATUS_NOTES.get(row.status) or row.status],
        "found": [row.discovered_time],
        "records": [row.predicted and f"{row.predicted:,}, {_percent(row.traffic)} of recent ones"],
        "accuracy": [row.scored and f"{_percent(row.accuracy)} on {row.scored:,} recent labels"],
        "nearest": [description.get("nearest")],
        "words": [" ".join(description.get("top_words", []))],
        "examples": examples,
    }
    rows = [
        ["" if i else name, value]
        for name, values in facts.items()
        for i, value in enumerate(values)
        if value
    ]
    return _table(["class", f"{row.label} ({row.class_id})"], "<<", rows)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _table(header: list[str], alignments: str, rows: list[list[str]]) -> list[str]:
    """Never wraps or shortens, so that its lines suit grep."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, alignment: str, width: int) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if alignment == "<" else space + cell

    return ["  ".join(map(padded, row, alignments, widths)).rstrip() for row in cells]
