"""Ways to turn labelled history into a test stream. Importing this loads no NumPy."""

from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamer.evaluation.dataset import Dataset

SCENARIOS = {
    "accuracy": "Every record is predicted, then learned with its label.",
    "split": "The training records come labelled; the rest come without, and are scored.",
    "discover": "After a labelled warm-up, hidden classes join an unlabelled stream.",
    "mixed": "As discover, with one in ten records of the known classes still labelled.",
    "quiet": "As discover, but no class is new: every alert is false.",
    "surge": "As quiet, but one known class comes at five times its rate.",
    "drift": "In the file's order, with one label in ten after the warm-up.",
    "unlabelled": "No labels at all. The groups in the second half are compared with the labels.",
}
UNSEEDED = ("accuracy", "split")

TRAINING_SHARE = 0.7  # where the file does not mark its own training records
WARM_SHARE = 0.4
LABEL_SHARE = 0.1
HIDDEN_SHARE = 0.25  # of the classes that are large enough
SMALLEST_HIDDEN = 80  # records
SURGE_START, SURGE_FACTOR = 0.6, 5
ARRIVALS = (0.1, 0.5)  # the part of the live stream in which hidden classes first appear


class Unsuitable(Exception):
    """The data cannot be used for this scenario."""


@dataclass(frozen=True)
class Stream:
    numbers: list[int]  # of the data set's records, in the order in which they are sent
    labelled: list[bool]
    scored_from: int
    hidden: tuple[str, ...] = ()  # classes that are sent, but never with their labels


def parent_of(label: str) -> str:
    return label.rpartition("/")[0]


def build(scenario: str, data: "Dataset", seed: int) -> Stream:
    random = Random(seed)
    everything = list(range(len(data)))
    real = [n for n in everything if data.labels[n] != data.noise]
    match scenario:
        case "accuracy":
            return Stream(real, [True] * len(real), 0)
        case "split":
            return _split(real, data.training)
        case "drift":
            warm = int(WARM_SHARE * len(data))
            labelled = [n < warm or random.random() < LABEL_SHARE for n in everything]
            return Stream(everything, labelled, warm)
        case "unlabelled":
            return Stream(random.sample(everything, len(data)), [False] * len(data), len(data) // 2)
    return _open_stream(scenario, data, random)


def _split(numbers: list[int], marked: list[bool]) -> Stream:
    training = [n for n in numbers if marked[n]]
    if not 0 < len(training) < len(numbers):
        training = numbers[: int(TRAINING_SHARE * len(numbers))]
    testing = sorted(set(numbers) - set(training))
    return Stream(
        training + testing, [True] * len(training) + [False] * len(testing), len(training)
    )


def _open_stream(scenario: str, data: "Dataset", random: Random) -> Stream:
    """Each live record draws a moment between 0 and 1, and they are sent in that order."""
    labels = data.labels
    withheld = _choose_hidden(data, random)
    hidden = withheld if scenario in ("discover", "mixed") else []
    if scenario in ("discover", "mixed") and not hidden:
        raise Unsuitable(f"no class has both a sibling and {SMALLEST_HIDDEN} records")
    shuffled = random.sample(range(len(data)), len(data))
    never_labelled = {*withheld, data.noise}
    known = [n for n in shuffled if labels[n] not in never_labelled]
    warm = int(WARM_SHARE * len(known))
    background = known[warm:] + [n for n in shuffled if labels[n] == data.noise]
    moments = {n: random.random() for n in background}
    if scenario == "surge":
        surging = labels[random.choice(known)]
        for n in (n for n in background if labels[n] == surging):
            moments[n] = SURGE_START + moments[n] / SURGE_FACTOR
    for label in hidden:
        arrival = random.uniform(*ARRIVALS)
        members = [n for n in shuffled if labels[n] == label]
        for n in members[: int((1 - WARM_SHARE) * len(members))]:
            moments[n] = random.uniform(arrival, 1)
    live = sorted(moments, key=moments.__getitem__)
    labelled = [
        scenario == "mixed" and labels[n] not in never_labelled and random.random() < LABEL_SHARE
        for n in live
    ]
    return Stream(known[:warm] + live, [True] * warm + labelled, warm, tuple(hidden))


def _choose_hidden(data: "Dataset", random: Random) -> list[str]:
    """Every parent keeps a known child, so that a branch has somewhere right to go."""
    sizes = Counter(label for label in data.labels if label != data.noise)
    siblings = Counter(map(parent_of, sizes))
    inner = set(siblings)
    candidates = sorted(c for c in sizes if sizes[c] >= SMALLEST_HIDDEN and c not in inner)
    random.shuffle(candidates)
    hidden = []
    for label in candidates:
        siblings[parent_of(label)] -= 1
        if siblings[parent_of(label)] > 0:
            hidden.append(label)
    return hidden[: max(1, round(HIDDEN_SHARE * len(candidates)))]
