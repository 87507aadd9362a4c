"""What a seed decides: an assignment's data, its hidden inputs, and what its questions ask."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_SEEDED = re.compile(r"^(\w+) = \.\.\.  # from the seed$", re.MULTILINE)
_PLACE = re.compile(r"\{\{ ([A-Z][A-Z0-9_]*) \}\}")


class Variant:
    """The values that a source's variant cells set, for one seed.

    Attributes:
        varied: Whether `vary` gives private values. Up to release 18baafd no seed did.
        shown: The `SEED` of the notebook. To work out the other numbers, one would need the seed.
            So a student cannot pass a varied hand-out off as one with the public questions.
        hidden: What seeds the hidden tests.
    """

    def __init__(self, seed: int, name: str, *, varied: bool) -> None:
        self.varied = varied
        self.shown = _derive(seed, name, "shown, varied" if varied else "shown")
        self.hidden = _derive(seed, name, "hidden")
        self._chooser = np.random.default_rng(_derive(seed, name, "asked"))
        rng = np.random.default_rng(_derive(seed, name, "drawn"))
        self._values: dict[str, Any] = {"SEED": self.shown, "rng": rng, "vary": self._vary}

    def run(self, code: str) -> None:
        """Run a variant cell."""
        try:
            exec(code, self._values)
        except Exception as error:
            raise ValueError(f"this cell raised {error!r}") from None

    def fill(self, text: str) -> str:
        """Put the values into a cell: as text for `{{ X }}`, and as code for a seeded line."""
        for name in _SEEDED.findall(text) + _PLACE.findall(text):
            if name not in self._values:
                raise ValueError(f"no variant cell above sets {name}")
        text = _SEEDED.sub(lambda line: f"{line[1]} = {self._values[line[1]]!r}", text)
        return _PLACE.sub(lambda place: str(self._values[place[1]]), text)

    def _vary(self, public: Any, private: Sequence[Any]) -> Any:
        return private[int(self._chooser.integers(len(private)))] if self.varied else public


def _derive(seed: int, name: str, use: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {name} {use}".encode()).digest()[:4])
