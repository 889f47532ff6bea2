"""Scores a replay against the labels that the model was not shown in time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

import numpy as np

from streamer.evaluation.replay import Replay
from streamer.evaluation.results import Alert, Bin, HiddenClass, Point, Run
from streamer.evaluation.scenarios import Stream, parent_of

SMALLEST_BRANCH = 5  # records; an alert whose branch takes fewer is false
SETTLING = 1000  # records before confidence is judged, in a stream at least twice as long
BINS = 10
POINTS = 40
FOUND = "found"


def score(
    scenario: str, seed: int | None, stream: Stream, played: Replay, noise: str | None
) -> Run:
    scored: Sequence[int] = range(stream.scored_from, len(played.truths))
    alerts = _judge_alerts(played, scored, stream.hidden)
    if scenario != "drift":  # where noise is labelled like any class
        scored = [i for i in scored if played.truths[i] != noise]
    if scenario == "unlabelled":
        return _score_groups(seed, played, scored, alerts)

    truths = played.truths
    stands_for = {alert.label: str(alert.mostly) for alert in alerts if alert.verdict == FOUND}
    said = [stands_for.get(label, label) for label in played.said]
    inner = {label[:at] for label in set(truths) for at, mark in enumerate(label) if mark == "/"}
    right = [
        label == truth or (truth in inner and label.startswith(f"{truth}/"))
        for truth, label in zip(truths, said, strict=True)
    ]
    known = [i for i in scored if truths[i] not in stream.hidden]
    new = [i for i in scored if truths[i] in stream.hidden]
    settled = [i for i in known if i >= min(SETTLING, len(truths) // 2)]
    calibration = calibration_bins([played.confidence[i] for i in settled], _at(right, settled))
    hidden = [_follow(label, played, new, alerts, right) for label in stream.hidden]

    closed = scenario in ("accuracy", "split")
    scores = {"accuracy" if closed else "known_accuracy": _share(_at(right, known))}
    scores |= _by_level([(truths[i], said[i]) for i in known])
    scores["calibration_error"] = calibration_error(calibration)
    scores["alerts"] = len(alerts)
    scores["false_alerts"] = len(alerts) - len(stands_for)
    if hidden:
        scores |= _discovery(hidden, len(alerts))
        scores["new_accuracy"] = _share(_at(right, new))
        scores["open_accuracy"] = _share(_at(right, scored))
    confusion = Counter((truths[i], said[i]) for i in scored)
    return Run(
        seed=seed,
        records=len(truths),
        scores={name: value for name, value in scores.items() if value is not None},
        hidden=hidden,
        alerts=alerts,
        curve=_curve(right, known, new, stream.scored_from),
        calibration=calibration,
        confusion=[(*pair, records) for pair, records in sorted(confusion.items())],
    )


def calibration_bins(confidence: Sequence[float], right: Sequence[bool]) -> list[Bin]:
    sure, hits = np.array(confidence), np.array(right, float)
    places = np.minimum(sure * BINS, BINS - 1).astype(int)
    members = (places == place for place in np.unique(places))
    return [Bin(float(sure[m].mean()), float(hits[m].mean()), int(m.sum())) for m in members]


def calibration_error(bins: list[Bin]) -> float | None:
    gaps = [abs(b.confidence - b.accuracy) for b in bins]
    return fmean(gaps, [b.records for b in bins]) if bins else None


def adjusted_rand(truths: Iterable[str], groups: Iterable[int]) -> float:
    from river import metrics  # slow to import, and no other scenario needs it

    index = metrics.AdjustedRand()
    for truth, group in zip(truths, groups, strict=True):
        index.update(truth, str(group))
    return index.get()


def _score_groups(
    seed: int | None, played: Replay, scored: Sequence[int], alerts: list[Alert]
) -> Run:
    truths, groups = [played.truths[i] for i in scored], [played.groups[i] for i in scored]
    scores = {
        "adjusted_rand": adjusted_rand(truths, groups),
        "groups": len(set(groups) - {-1}),
        "classes": len(set(truths)),
        "alerts": len(alerts),
    }
    names = dict(zip(played.groups, played.said, strict=True))
    confusion = Counter(zip(truths, map(names.__getitem__, groups), strict=True))
    cells = [(*pair, records) for pair, records in sorted(confusion.items())]
    return Run(seed, len(played.truths), scores, confusion=cells)


def _judge_alerts(played: Replay, scored: Sequence[int], hidden: Sequence[str]) -> list[Alert]:
    """A hidden class is found by the largest branch in which it has a majority."""
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for i in scored:
        members[played.said[i]][played.truths[i]] += 1
    alerts = []
    for event in played.alerts:
        taken = members[event["label"]]
        mostly, count = taken.most_common(1)[0] if taken else (None, 0)
        if taken.total() < SMALLEST_BRANCH:
            verdict = "too few records"
        elif 2 * count <= taken.total():
            verdict = "a mixture"
        else:
            verdict = "found twice" if mostly in hidden else "not a new class"
        alerts.append(
            Alert(
                label=event["label"],
                parent=event["parent"],
                position=int(event["trigger"]),
                records=taken.total(),
                mostly=mostly,
                purity=count / max(taken.total(), 1),
                verdict=verdict,
                top_words=event["top_words"],
            )
        )
    for label in hidden:
        if rivals := [a for a in alerts if a.mostly == label and a.verdict == "found twice"]:
            max(rivals, key=lambda alert: alert.records).verdict = FOUND
    return alerts


def _follow(
    label: str, played: Replay, new: list[int], alerts: list[Alert], right: list[bool]
) -> HiddenClass:
    positions = [i for i in new if played.truths[i] == label]
    alert = next((a for a in alerts if (a.verdict, a.mostly) == (FOUND, label)), None)
    if alert is None:
        return HiddenClass(label, len(positions))
    first_routed = next(i for i in positions if played.said[i] == alert.label)
    return HiddenClass(
        label=label,
        records=len(positions),
        branch=alert.label,
        right_parent=alert.parent == parent_of(label),
        delay=sum(i < max(first_routed, alert.position) for i in positions),
        accuracy=fmean(_at(right, positions)),
    )


def _discovery(hidden: list[HiddenClass], n_alerts: int) -> dict[str, float | None]:
    found = [one for one in hidden if one.branch]
    nested = all(parent_of(one.label) for one in found)
    return {
        "new_classes": len(hidden),
        "found": len(found),
        "recall": len(found) / len(hidden),
        "precision": len(found) / max(n_alerts, 1),
        "f1": 2 * len(found) / (len(hidden) + n_alerts),
        "delay": median(one.delay or 0 for one in found) if found else None,
        "right_parent": _share([bool(one.right_parent) for one in found]) if nested else None,
    }


def _by_level(pairs: list[tuple[str, str]]) -> dict[str, float | None]:
    """A record counts at each level that its true label reaches."""
    paths = [(truth.split("/"), said.split("/")) for truth, said in pairs]
    depths = {len(truth) for truth, _ in paths}
    if max(depths, default=1) == 1:
        return {}
    scores = {
        f"level_{level}_accuracy": _share(
            [t[:level] == s[:level] for t, s in paths if t[level - 1 :]]
        )
        for level in range(1, max(depths) + 1)
    }
    if min(depths) > 1:
        scores["parent_accuracy"] = _share([t[:-1] == s[:-1] for t, s in paths])
    return scores


def _curve(right: list[bool], known: list[int], new: list[int], start: int) -> list[Point]:
    ends = np.unique(np.linspace(start, len(right), POINTS + 1).astype(int))[1:]
    stretches = [
        np.split(np.array(kind, int), np.searchsorted(kind, ends)) for kind in (known, new)
    ]
    return [
        Point(int(end), _share(_at(right, of_known)), _share(_at(right, of_new)))
        for end, of_known, of_new in zip(ends, *stretches, strict=False)
    ]


def _at(right: list[bool], positions: Iterable[int]) -> list[bool]:
    return [right[i] for i in positions]


def _share(flags: list[bool]) -> float | None:
    return fmean(flags) if flags else None
