"""What `identify` returns: its findings, which can print themselves and become JSON."""

import json
from dataclasses import asdict, replace
from typing import Any

from icl_support.analysis.identification import text
from icl_support.analysis.identification.findings import Findings

FORMAT_VERSION = 1


class Report(Findings):
    """The `Findings` of `identify`. Print it, or leave it as the last line of a notebook's cell."""

    def to_dict(self) -> dict[str, Any]:
        """Return the report as dictionaries, lists, strings and numbers, with a format version."""
        return json.loads(self.to_json())

    def to_json(self) -> str:
        """Return `to_dict()` as JSON."""
        fields = asdict(replace(self, staircase=None))
        del fields["staircase"]
        return json.dumps({"version": FORMAT_VERSION, **fields}, indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return text.plain(self)

    def _repr_html_(self) -> str:
        return text.html(self)
