"""Unpack a course's ZIP within limits, and only into the folder that is given."""

import os
import re
import shutil
import time
import zipfile
import zlib
from pathlib import Path

from bs4 import UnicodeDammit

from classroom.intake.submissions import LARGEST, printable

MOST_FILES, MOST_BYTES, DEEPEST = 20_000, 4e9, 20
_UTF8, _ENCRYPTED = 0x800, 0x1  # a member's flags


def unpack(archive: Path, folder: Path) -> None:
    """Write the archive's members as plain files, with their dates, into the empty `folder`."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            _check_size(archive, members)
            paths = [folder.joinpath(*_parts(archive, member)) for member in members]
            for member, path in zip(members, paths, strict=True):
                if member.filename.endswith(("/", "\\")):
                    path.mkdir(parents=True, exist_ok=True)
                else:
                    _write(opened, member, path)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(
            f"submissions must be a folder or a whole ZIP archive, and {archive} is not ({error})"
        ) from None


def _check_size(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    # zipfile reads no more of a member than the size that it declares.
    size = sum(member.file_size for member in members if member.file_size <= LARGEST)
    if len(members) > MOST_FILES or size > MOST_BYTES:
        raise ValueError(
            f"{archive} holds {len(members):,} files of {size / 1e9:.1f} GB, and the limits are "
            f"{MOST_FILES:,} and {MOST_BYTES / 1e9:g} GB. If you trust it, unpack it yourself"
        )
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise ValueError(f"{archive} needs a password; unpack it yourself")


def _parts(archive: Path, member: zipfile.ZipInfo) -> list[str]:
    name = member.filename
    if not member.flag_bits & _UTF8:  # many archivers write UTF-8 without saying so
        name = (
            UnicodeDammit(name.encode("cp437"), user_encodings=["utf-8", "cp437"]).unicode_markup
            or ""
        )
    parts = re.split(r"[/\\]", name.rstrip("/\\"))
    if not parts[0] or ".." in parts or len(parts) > DEEPEST:
        raise ValueError(
            f"{archive} holds {printable(name)!r}, which lies outside it or more than {DEEPEST} "
            "folders deep. Nothing was unpacked"
        )
    return [*map(_shortened, parts)]


def _shortened(name: str) -> str:
    """Fit a name into the file system's 255 bytes. A course puts its ids near one of the ends."""
    raw = name.encode()
    return (
        name if len(raw) < 240 else (raw[:170] + "…".encode() + raw[-60:]).decode(errors="ignore")
    )


def _write(opened: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    first, copies = path, 1
    while path.exists():
        copies += 1
        path = first.with_stem(f"{first.stem} ({copies})")
    with path.open("xb") as file:
        if member.file_size > LARGEST:  # a hole of that size takes no disk, and earns its note
            file.truncate(int(LARGEST) + 1)
        else:
            with opened.open(member) as content:
                shutil.copyfileobj(content, file)
    saved = time.mktime((*member.date_time, 0, 0, -1))
    os.utime(path, (saved, saved))
