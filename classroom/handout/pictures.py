"""Put the pictures that a source shows into its text, since a notebook goes out as one file."""

import base64
import mimetypes
import re
from pathlib import Path
from urllib.parse import unquote

# Code comes first, so that an example of the syntax is passed over.
_PICTURE = re.compile(
    r"(?P<ticks>`+)[\s\S]*?(?P=ticks)"
    r"|!\[[^\]]*\]\(\s*(?P<inline><[^>]+>|(?:[^\s()]|\([^\s()]*\))+)"
    r"|<img\b[^>]*?\bsrc\s*=\s*(?P<tag>\"[^\"]+\"|'[^']+'|[^\s>]+)"
    r"|^\[[^\]]+\]:\s*(?P<label>\S+\.(?:png|jpe?g|gif|svg|webp))\b",
    re.MULTILINE | re.IGNORECASE,
)


def embed(text: str, folder: Path) -> str:
    """Return Markdown with each picture that is a file, relative to `folder`, as a data address.

    That is the form that Jupyter, VS Code and Colab have in common.
    """

    def replace(found: re.Match[str]) -> str:
        form = found.lastgroup or ""
        address = found[form].strip("<>\"'")
        if form == "ticks" or re.match(r"[a-z]+:|//", address, re.IGNORECASE):
            return found[0]
        path = folder / unquote(address)
        kind = mimetypes.guess_type(path)[0] or ""
        if not (kind.startswith("image/") and path.is_file()):
            raise ValueError(f"there is no picture {path}")
        data = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
        return found[0].removesuffix(found[form]) + (f'"{data}"' if form == "tag" else data)

    return _PICTURE.sub(replace, text)
