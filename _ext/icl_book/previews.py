"""Write what a citation, a term, an equation's number and a claim's link show when pointed at."""

import json
import posixpath
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from icl_book import built, ledger
from icl_support.book.claims import cards

_GLOSSARY, _REFERENCES = "chapters/glossary.html", "chapters/references.html"
_EQUATION = re.compile(r'id="(equation-[^"]+)">\s*<span class="eqno">.*?</span>(.*?)</div>', re.S)


def _definitions(site: Path) -> Iterator[dict[str, str]]:
    """Yield each term of the glossary, with its definition and the section that teaches it."""
    if (path := site / _GLOSSARY).exists():
        for entry in built.article(path).select("p:has(> strong):has(> a)"):
            term, link = built.text(entry.strong).rstrip("."), entry.select("a")[-1].extract()
            url = posixpath.normpath(posixpath.join(_GLOSSARY, "..", str(link["href"])))
            for other in entry.select("a"):
                other.unwrap()
            yield {"term": term, "url": url, "html": str(entry)}


def _write(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    site, links = Path(app.outdir), {}
    for address in map(app.builder.get_target_uri, app.env.collect_relations()):
        for name, formula in _EQUATION.findall((site / address).read_text(encoding="utf-8")):
            links[f"{address}#{name}"] = f'<div class="math">{formula}</div>'
        if address == _REFERENCES:
            for entry in built.article(site / address).select(".citation"):
                links[f"{address}#{entry['id']}"] = str(entry.p)
    for found in ledger.in_order(app.env):
        claim, verdict = found.card.claim, cards.badge(found.card.verdict)
        address = f"{app.builder.get_target_uri(found.page)}#claim-{claim.id}"
        links[address] = f'<p class="mathjax_ignore">{verdict} {escape(claim.statement)}</p>'
    contents = json.dumps({"links": links, "terms": list(_definitions(site))})
    (site / "_static/icl/contents.js").write_text(f"const iclContents = {contents};\n", "utf-8")


def _needs_formulas(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    context["has_maths_elements"] = doctree is not None  # any page's previews may hold some


def register(app: Sphinx) -> None:
    """Connect to Sphinx."""
    for script in ("contents", "previews"):
        app.add_js_file(f"icl/{script}.js", loading_method="defer")
    app.connect("html-page-context", _needs_formulas, priority=100)
    app.connect("build-finished", _write)
