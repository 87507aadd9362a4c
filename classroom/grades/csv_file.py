"""A CSV file as a spreadsheet saved it: read strictly, and written back in the same form."""

import codecs
import csv
import io
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from bs4 import UnicodeDammit

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20  # how far down the headings may be
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class CsvFile:
    """Cells, and the form that they were saved in. The default form is the one that Excel opens.

    Attributes:
        rows: All below the headings, each as long as those. A blank line is an empty list.
        lines: The line on which each row that was read starts.
        above: The text above the headings, such as a title.
        mark: The byte-order mark, if there is one.
    """

    headings: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    above: str = ""
    delimiter: str = ","
    newline: str = "\r\n"
    encoding: str = "utf-8"
    mark: str = "\ufeff"

    def encode(self) -> bytes:
        """Return the file. It becomes UTF-8 if its own encoding cannot hold a name."""
        text = self.above
        for row in [self.headings, *self.rows]:
            line = io.StringIO(newline="")  # with its default ending, csv quotes both CR and LF
            csv.writer(line, delimiter=self.delimiter).writerow(row)
            text += line.getvalue().removesuffix("\r\n") + self.newline
        if text.encode(self.encoding, "ignore").decode(self.encoding) != text:
            return text.encode("utf-8-sig", "replace")
        return (self.mark + text).encode(self.encoding)

    def decimal_sign(self, numbers: Collection[str]) -> str:
        """Return the sign that these cells use, or else the one that goes with the delimiter."""
        used = "".join(text for text in numbers if number(text) is not None)
        return "," if "," in used or (self.delimiter == ";" and "." not in used) else "."

    def warnings(self, path: Path) -> list[str]:
        """Return what to tell the user about a guessed encoding."""
        said = (
            f"{path} is not Unicode, so {self.encoding} was assumed. If that is wrong, so are its "
            "accented letters: save it as UTF-8."
        )
        return [] if self.encoding.startswith("utf") else [said]


def read(path: Path, known: Collection[str]) -> CsvFile:
    """Read a file. Its headings are on the line with the most of the `known` ones, as `fold`ed."""
    raw = path.read_bytes()
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a workbook or an archive; save it as CSV, in UTF-8")
    if not raw.removeprefix(codecs.BOM_UTF8).strip():
        return CsvFile()
    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
    if decoded.contains_replacement_characters or not decoded.unicode_markup:
        raise ValueError(f"{path} is in an unknown encoding; save it as CSV, in UTF-8")
    lines = io.StringIO(decoded.unicode_markup, newline="").readlines()

    def fit(place: tuple[int, str]) -> tuple[int, int, int]:
        cells = lines[place[0]].split(place[1])
        return len({fold(cell) for cell in cells} & set(known)), -place[0], len(cells)

    places = [(n, each) for n in range(len(lines[:_TITLE_LINES])) for each in _DELIMITERS]
    start, delimiter = max(places, key=fit)
    encoding = codecs.lookup(decoded.original_encoding or "utf-8").name
    marked = "\ufeff".encode(encoding, "replace") in (raw[:2], raw[:3], raw[:4])
    file = CsvFile(
        above="".join(lines[:start]),
        delimiter=delimiter,
        newline=lines[start][len(lines[start].rstrip("\r\n")) :] or "\r\n",
        encoding=encoding,
        mark="\ufeff" if marked else "",
    )
    # Moodle puts a student's online text, pasted pictures and all, into one cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(raw)))
    _read_cells(file, path, lines[start:], start)
    return file


def _read_cells(file: CsvFile, path: Path, lines: list[str], start: int) -> None:
    """Fill in the headings and rows from `lines`, which have `start` lines above them."""
    delimiter = file.delimiter
    reader, line = csv.reader(lines, delimiter=delimiter, strict=True), start + 1
    try:
        file.headings = next(reader)
        width, line = len(file.headings), start + reader.line_num + 1
        for cells in reader:
            if "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {line} of {path} has more cells than the header; a cell that holds "
                    f"{delimiter!r} needs quotes around it"
                )
            file.rows.append(cells and (cells + [""] * width)[:width])
            file.lines.append(line)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} of {path} has a quote that is not closed at the end of its cell ({error})"
        ) from None


def fold(heading: str) -> str:
    """Return a heading without the letter case and the spacing that people change."""
    return "_".join(re.findall(r'[^\s_"-]+', heading.casefold()))


def number(text: str) -> float | None:
    """Return the number in a cell, with a decimal point or a decimal comma, if it holds one."""
    if not _NUMBER.fullmatch(text.strip()):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def guard(text: str) -> str:
    """Keep a spreadsheet from reading text as a formula."""
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA) and number(text) is None else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text
