"""How a part of the model turns into plain data and back."""

from typing import Any, ClassVar

# Values: None, bool, int, float, str, bytes, NumPy arrays, and lists or str-keyed dicts of these.
State = dict[str, Any]


class Stateful:
    """Saves the attributes named in `saved`. The names are part of the stored format."""

    saved: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        """Shares memory with the live object: encode or copy it before learning goes on."""
        parts = {name: getattr(self, name) for name in self.saved}
        return {
            k: part.state() if isinstance(part, Stateful) else part for k, part in parts.items()
        }

    def restore(self, state: State) -> None:
        """Continue from `state`, taking ownership of its arrays. Call it on a new object."""
        for name in self.saved:
            part = getattr(self, name)
            if isinstance(part, Stateful):
                part.restore(state[name])
            else:
                setattr(self, name, state[name])
