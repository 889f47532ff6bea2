"""Old evidence fades: it halves with every `half_life` labelled records."""

from streamer.state import Stateful

STEPS_PER_HALF_LIFE = 16


class Fading(Stateful):
    """Fades in steps, so that a pass over all the evidence is rare."""

    saved = ("pending",)

    def __init__(self, half_life: int) -> None:
        self.half_life = half_life
        self.pending = 0  # labelled records since the last step

    def advance(self, n_records: int) -> float:
        """What to multiply the evidence by now; usually 1."""
        self.pending += n_records
        if self.pending * STEPS_PER_HALF_LIFE < self.half_life:
            return 1.0
        factor, self.pending = 0.5 ** (self.pending / self.half_life), 0
        return factor
