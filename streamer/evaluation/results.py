"""What an evaluation finds. The JSON report is these structs, field for field."""

from msgspec import Struct

from streamer.options import ModelOptions


class Alert(Struct):
    label: str
    parent: str
    position: int  # in the stream
    records: int  # routed to its branch
    mostly: str | None  # their commonest true label
    purity: float  # that label's share of them
    verdict: str  # "found", or why the alert is false
    top_words: list[str]


class HiddenClass(Struct):
    label: str
    records: int
    branch: str | None = None  # None if it was missed
    right_parent: bool | None = None
    delay: int | None = None  # its records that went by before the alert was out and in effect
    accuracy: float = 0.0


class Point(Struct):
    position: int  # the end of a stretch of the stream
    known_accuracy: float | None
    new_accuracy: float | None


class Bin(Struct):
    """The predictions whose confidence lies in one tenth of the range."""

    confidence: float
    accuracy: float
    records: int


class Run(Struct):
    seed: int | None
    records: int
    scores: dict[str, float]
    hidden: list[HiddenClass] = []
    alerts: list[Alert] = []
    curve: list[Point] = []
    calibration: list[Bin] = []
    confusion: list[tuple[str, str, int]] = []  # true label, predicted label, records


class ScenarioResult(Struct):
    description: str
    scores: dict[str, float] = {}  # each one's mean over the runs that have it
    runs: list[Run] = []
    skipped: str | None = None  # why


class Report(Struct):
    file: str
    records: int
    classes: int
    notes: list[str]
    options: ModelOptions
    scenarios: dict[str, ScenarioResult]


MEANINGS = {
    "accuracy": "records given their own label",
    "parent_accuracy": "records given a class under the right parent",
    "known_accuracy": "records of known classes given their own label",
    "new_accuracy": "records of hidden classes routed to their branch",
    "open_accuracy": "both kinds together",
    "calibration_error": "mean gap between confidence and accuracy",
    "alerts": "new-class alerts raised",
    "false_alerts": "alerts that found no new class",
    "new_classes": "classes hidden",
    "found": "hidden classes with a branch of their own",
    "recall": "share of hidden classes found",
    "precision": "share of alerts that were true",
    "f1": "harmonic mean of recall and precision",
    "delay": "median records of a class before it was found",
    "right_parent": "found classes placed under their true parent",
    "adjusted_rand": "agreement of groups with labels: 0 by chance, 1 at best",
    "groups": "groups that took records",
    "classes": "true classes among those records",
}
COUNTS = ("alerts", "false_alerts", "new_classes", "found", "delay", "groups", "classes")


def described(scores: dict[str, float]) -> list[tuple[str, str, str]]:
    """Each score's name, value and meaning, for people to read."""
    return [
        (
            name,
            f"{round(value, 1):g}" if name in COUNTS else f"{value:.3f}",
            MEANINGS.get(name) or f"records given the right class at level {name.split('_')[1]}",
        )
        for name, value in scores.items()
    ]
