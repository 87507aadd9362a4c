"""What one cell has printed and displayed, cut to a size that suits a page."""

from typing import Any

from nbformat import NotebookNode, from_dict

CUT = "[The rest of this cell's output is cut.]"
_KEPT_TEXT, _KEPT_DISPLAYS = 20_000, 2_000_000  # characters per cell


class Outputs:
    """A cell's outputs, in a notebook's form. It is stopped if it writes over `most` megabytes."""

    def __init__(self, most: float) -> None:
        self.kept: list[NotebookNode] = []
        self._most, self._printed, self._displayed, self._hidden = most, 0, 0, False

    def print(self, text: str) -> None:
        """Add printed text."""
        room = _KEPT_TEXT - self._printed
        self._printed += len(text)
        if text and room >= 0 and not self._hidden:
            self._stream(text if len(text) <= room else f"{text[:room]}\n{CUT}")

    def display(self, data: dict[str, Any], metadata: dict[str, Any]) -> None:
        """Add a figure, a formula or a cell's result."""
        room, size = _KEPT_DISPLAYS - self._displayed, len(str([data, metadata]))
        self._displayed += size
        if room < 0 or self._hidden:
            return
        if size > room:
            self._stream(f"\n{CUT}")
        else:
            self._add(output_type="display_data", data=data, metadata=metadata)

    def clear(self) -> None:
        """Drop what was shown so far, as an animation does."""
        if not self._hidden:
            self.kept.clear()

    def pass_part(self) -> None:
        """Say that a part of a check has passed. What follows could show the hidden inputs."""
        self._stream("Passed.\n")
        self._hidden = True

    def fail(self, name: str, text: str) -> None:
        """Add the error that ended the cell, in place of any other."""
        self.kept = [output for output in self.kept if output.output_type != "error"]
        self._add(output_type="error", ename=name[:100], evalue=text[:_KEPT_TEXT], traceback=[])

    def too_long(self) -> bool:
        """Return whether the cell has passed its limit."""
        return self._printed + self._displayed > 1e6 * self._most

    def text(self) -> str:
        """Return what was printed."""
        return "".join(output.get("text", "") for output in self.kept)

    def _stream(self, text: str) -> None:
        self._add(output_type="stream", name="stdout", text=text)

    def _add(self, **output: Any) -> None:
        self.kept.append(from_dict(output))
