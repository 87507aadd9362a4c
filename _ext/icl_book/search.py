"""Write the text of every section as a script, for a search that works from a folder."""

import json
from collections.abc import Iterator
from copy import copy
from pathlib import Path

from bs4 import Tag
from sphinx.application import Sphinx

from icl_book import built

_NOT_PROSE = "script, noscript, .headerlink, .cell_input, details.hide, div.math, td, .icl-controls"
_NOT_PROSE += ", .icl-question > ul, .icl-exercise > details"  # an excerpt would give answers away
_NOT_PROSE += ", .icl-ledger"  # its cards are found where they were measured
_PASSAGES = "section, .icl-card, dl.py"


def passages(article: Tag, address: str) -> Iterator[dict[str, str]]:
    """Yield each section, card and API entry of a page, less those inside it."""
    built.spell_formulas(built.drop(article, _NOT_PROSE))
    for block in article.select("p, li, th, summary, figcaption, caption, br"):
        block.insert_before(" ")
        block.insert_after(" ")
    page = built.text(article.select_one("h1"))
    for whole in article.select(_PASSAGES):
        own = built.drop(copy(whole), _PASSAGES)
        heading = own.select_one("h1, h2, h3, h4, dt, .icl-card-head strong")
        if heading is not None and (anchor := heading.get("id") or own.get("id")):
            title = str(anchor) if heading.name == "dt" else built.text(heading)
            heading.extract()
            url = f"{address}#{anchor}"
            yield {"page": page, "title": title, "url": url, "text": built.text(own)}


def _write(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    site, addresses = Path(app.outdir), map(app.builder.get_target_uri, app.env.collect_relations())
    found = [one for at in addresses for one in passages(built.article(site / at), at)]
    script = f"const iclPassages = {json.dumps(found)};\n"
    (site / "_static/icl/passages.js").write_text(script, encoding="utf-8")


def register(app: Sphinx) -> None:
    """Connect to Sphinx."""
    app.connect("build-finished", _write)
