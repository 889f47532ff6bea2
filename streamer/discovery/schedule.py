"""When to search. A search costs as much as a thousand records do, so it has to be earned."""

from streamer.state import Stateful

SHORTEST_WAIT, LONGEST_WAIT = 64, 32_768  # records
YOUTH = 6  # a young stream is searched whenever it has grown by one part in this many
REPAYMENT_RECORDS = 16_384  # that pay for one search
FINDING_CREDIT = 12  # searches forgiven for one that finds something

# What counts as a reason to search, and how much more it takes for each search that is owed.
SURGE_NATS, SURGE_INTEREST = 7.0, 0.35
WARMTH, WARMTH_INTEREST = 0.4, 0.015
DEBT_PER_DOUBLING = 12  # of the wait before a lead is followed up
WATCHFUL_WAIT = 512


class Schedule(Stateful):
    """Fruitless searches raise the bar until chance alone seldom clears it. A class soon does."""

    saved = ("looked", "debt", "warmth")

    def __init__(self) -> None:
        self.looked = 0  # the time of the last search
        self.debt = 0.0  # in searches
        self.warmth = 0.0  # the best lead's share of the evidence for an alert

    @property
    def watchful(self) -> bool:
        return self._lead_wait < WATCHFUL_WAIT

    @property
    def thorough(self) -> bool:
        """After many fruitless searches, half the breadth will do."""
        return self.debt < DEBT_PER_DOUBLING

    def due(self, now: int, surge: float) -> bool:
        surging = surge > SURGE_NATS + SURGE_INTEREST * self.debt
        wait = 0 if surging else min(self._lead_wait, self._routine_wait(now))
        return now - self.looked >= max(wait, SHORTEST_WAIT)

    def note(self, now: int, warmth: float, findings: int) -> None:
        early = now - self.looked < self._routine_wait(now)
        forgiven = (now - self.looked) / REPAYMENT_RECORDS + FINDING_CREDIT * findings
        self.debt = max(self.debt + early - forgiven, 0.0)
        self.looked, self.warmth = now, warmth

    @property
    def _lead_wait(self) -> float:
        if self.warmth < min(WARMTH + WARMTH_INTEREST * self.debt, 1):
            return LONGEST_WAIT
        return SHORTEST_WAIT * 2 ** min(self.debt / DEBT_PER_DOUBLING, 16)

    def _routine_wait(self, now: int) -> int:
        return min(now // YOUTH, LONGEST_WAIT)
