"""When to search. A search costs as much as thousands of records do, so it has to be earned."""

from streamer.state import Stateful

SHORTEST_WAIT, LONGEST_WAIT = 64, 16_384  # records
SURGE_NATS = 7.0  # a word or class that has surged this much is a reason to search
WARM_SHARE = 0.4  # of the evidence for an alert: a lead with this much is a reason too
LOOKS_PER_DOUBLING = 12  # fruitless searches that double the shortest wait
BIRTH_CREDIT = 12  # searches forgiven for one that finds a class
WATCHFUL_WAIT = 512


class Schedule(Stateful):
    """Searches follow each other closely for as long as they find something, then back off."""

    saved = ("looked", "debt", "warmth", "surge")

    def __init__(self) -> None:
        self.looked = 0  # the time of the last search
        self.debt = 0.0  # recent fruitless searches; one is forgiven every LONGEST_WAIT records
        self.warmth = 0.0  # the best lead's share of the evidence for an alert
        self.surge = 0.0

    @property
    def watchful(self) -> bool:
        return self._suspicious and self._wait < WATCHFUL_WAIT

    def due(self, now: int, surge: float) -> bool:
        self.surge = surge
        wait = self._wait if self._suspicious else LONGEST_WAIT
        return now - self.looked >= min(wait, LONGEST_WAIT, max(now // 8, SHORTEST_WAIT))

    def note(self, now: int, warmth: float, births: int) -> None:
        forgiven = (now - self.looked) / LONGEST_WAIT + BIRTH_CREDIT * births
        self.debt = max(self.debt + 1 - forgiven, 0)
        self.looked, self.warmth = now, warmth

    @property
    def _suspicious(self) -> bool:
        return self.warmth > WARM_SHARE or self.surge > SURGE_NATS

    @property
    def _wait(self) -> float:
        return SHORTEST_WAIT * 2 ** min(self.debt / LOOKS_PER_DOUBLING, 16)
