"""Runs each chosen scenario with each seed."""

from collections.abc import Callable, Sequence
from statistics import fmean

from streamer.evaluation.dataset import Dataset
from streamer.evaluation.replay import replay
from streamer.evaluation.results import Report, Run, ScenarioResult
from streamer.evaluation.scenarios import SCENARIOS, UNSEEDED, Unsuitable, build
from streamer.evaluation.scoring import score
from streamer.options import ModelOptions


def evaluate(
    name: str,
    data: Dataset,
    options: ModelOptions,
    scenarios: Sequence[str],
    seeds: Sequence[int],
    announce: Callable[[str], object],
) -> Report:
    results = {}
    for scenario in scenarios:
        result = results[scenario] = ScenarioResult(SCENARIOS[scenario])
        try:
            for seed in [None] if scenario in UNSEEDED else seeds:
                announce(scenario if seed is None else f"{scenario}, seed {seed}")
                stream = build(scenario, data, seed or 0)
                played = replay(data, stream, options)
                result.runs.append(score(scenario, seed, stream, played, data.noise))
        except Unsuitable as reason:
            result.skipped = str(reason)
        result.scores = _means(result.runs)
    classes = len(set(data.labels) - {data.noise})
    return Report(name, len(data), classes, data.notes, options, results)


def _means(runs: list[Run]) -> dict[str, float]:
    fullest_first = sorted(runs, key=lambda run: -len(run.scores))
    names = dict.fromkeys(name for run in fullest_first for name in run.scores)
    return {name: fmean(r.scores[name] for r in runs if name in r.scores) for name in names}
