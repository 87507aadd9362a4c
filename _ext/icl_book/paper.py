"""Join the built pages into one page for paper, with contents first and solutions last."""

import posixpath
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

import icl_support
from icl_book import built, drawings, sharing

LINKS = "_static/icl/pdf.css"  # it hides the site's links to the PDF, until there is one
CORE = re.compile(r"Part I+:|Start|Putting")  # the captions of the core path
_OF_THE_SITE = {"chapters/guide", "chapters/run"}
_BACK = {"chapters/glossary", "chapters/notation", "chapters/references"}
_NOT_ON_PAPER = ".headerlink, .icl-try, .icl-playground script, script[class], .toctree-wrapper"
_NOT_ON_PAPER += ", .icl-card details > :not(summary), .icl-more, .icl-ledger > :not([data-part])"
_OMITTED = " So are the chapters of further experiments, which is why the chapters' numbers jump."
_TEMPLATE = Path(__file__).parent / "templates" / "paper.html"


@dataclass(frozen=True)
class Book:
    """The page, and each entry of its contents: a level from 1, a title and an anchor."""

    html: str
    contents: list[tuple[int, str, str]]


def pages(root: Path, *, whole: bool = False) -> dict[str, str]:
    """Return the pages to print, each with the caption of its part."""
    toc = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    parts = {entry["file"]: part["caption"] for part in toc["parts"] for entry in part["chapters"]}
    return {toc["root"]: ""} | {
        page: part
        for page, part in parts.items()
        if whole or page in _BACK or (CORE.match(part) and page not in _OF_THE_SITE)
    }


def gather(root: Path, *, whole: bool = False) -> Book:
    """Return the core path of the site that is built under `root`, or the whole of it."""
    chosen, articles = pages(root, whole=whole), {}
    solutions = _parsed('<article><section id="solutions"><h1>Solutions</h1></section></article>')
    for page in chosen:
        article = built.drop(built.article(root / f"_build/html/{page}.html"), _NOT_ON_PAPER)
        for card in article.select(".icl-card"):  # other pages refer to it by this name
            name = str(card["id"]).removeprefix("claim-")
            card.select("summary")[0].append(_parsed(f" <code>{name}</code>"))
        _relink(article, page, chosen)
        for link in article.select(".icl-claim > a[href^='#']"):
            link["data-page"] = ""
        if answers := _take_answers(article, page):
            name, title = _anchor(page, "solved"), escape(built.text(article.h1))
            part = f'<section id="{name}"><h2>{title}</h2>{answers}</section>'
            solutions.select("#solutions")[0].append(_parsed(part))
        for aside in article.select("details.sd-dropdown"):
            aside["open"] = ""
        articles[page] = built.drop(article, "details.hide")
    contents, lines, last = [], [], ""
    for page, article in [*articles.items(), ("", solutions)]:
        if (part := chosen.get(page, last)) != last:
            lines.append(f"<h3>{escape(last := part)}</h3>")
        for heading in article.select("section > :is(h1, h2)"):
            level, anchor = int(heading.name[1]), str(heading.find_parents("section")[0]["id"])
            title = built.text(built.spell_formulas(_parsed(str(heading))))
            contents.append((level, title, anchor))
            name = f"<span>{escape(title)}</span>"
            lines.append(f'<a class="level-{level}" data-page href="#{anchor}">{name}</a>')
    fields = {
        "{title}": escape(contents[0][1]),
        "{edition}": f"{'The whole book' if whole else 'The core path'}, version "
        f"{icl_support.__version__}",
        "{omitted}": "" if whole else _OMITTED,
        "{contents}": "".join(lines),
        "{articles}": "".join(map(str, map(drawings.for_paper, [*articles.values(), solutions]))),
    }
    template = _TEMPLATE.read_text(encoding="utf-8")
    return Book(re.sub(r"\{\w+\}", lambda field: fields[field[0]], template), contents)


def _parsed(html: str) -> Tag:
    return BeautifulSoup(html, "html.parser")


def _anchor(page: str, name: str) -> str:
    return re.sub(r"[^\w-]", "-", f"{page.removeprefix('chapters/')}--{name}", flags=re.ASCII)


def _relink(article: Tag, page: str, chosen: dict[str, str]) -> None:
    """Make links lead within the PDF, or else to the published site, or else nowhere."""
    for tag in article.select("[id]"):
        tag["id"] = _anchor(page, str(tag["id"]))
    article.select("article")[0]["id"] = _anchor(page, "")
    for link in article.select("a[href]"):
        if (address := urlsplit(str(link["href"]))).scheme:
            continue
        path = posixpath.join(page, "..", address.path) if address.path else f"{page}.html"
        target = posixpath.normpath(path).removesuffix(".html")
        if target in chosen and not address.query:
            link["href"] = f"#{_anchor(target, address.fragment)}"
        elif site := sharing.published():
            link["href"] = site + address._replace(path=posixpath.normpath(path)).geturl()
        else:
            link.unwrap()


def _take_answers(article: Tag, page: str) -> str:
    """Take the answers to a page's questions and exercises out of it, and return them."""
    answers = []
    for number, question in enumerate(article.select(".icl-question"), 1):
        question.select("p")[0].insert(0, _parsed(f"<strong>Question {number}.</strong> "))
        reasons = (choice.select("p")[-1].extract() for choice in question.select("ul > li"))
        items = "".join(f"<li>{reason.decode_contents()}</li>" for reason in reasons)
        answers.append(f'<h3>Question {number}</h3><ul class="icl-reasons">{items}</ul>')
    for number, task in enumerate(article.select(".icl-task"), 1):
        name = _anchor(page, f"solution-{number}")
        answers.append(
            f'<h3 id="{name}">Exercise {task.select("strong")[0].decode_contents()}</h3>'
        )
        for fold in task.select("details.sd-dropdown, details.hide"):
            if built.text(fold.select("summary")[0].extract()) == "Hint":
                fold.select("p")[0].insert(0, _parsed("<em>Hint.</em> "))
            answers.append(fold.extract().decode_contents())
        task.append(_parsed(f'<p class="icl-source"><a data-page href="#{name}">Solution</a></p>'))
    return "".join(answers)


def _forget_pdf(app: Sphinx) -> None:
    """Remove the PDF of an earlier build, whose numbers may no longer be the chapters'."""
    Path(app.outdir, "book.pdf").unlink(missing_ok=True)
    (links := Path(app.outdir, LINKS)).parent.mkdir(parents=True, exist_ok=True)
    links.write_text(".icl-pdf, .btn-pdf { display: none !important; }\n", encoding="utf-8")


def register(app: Sphinx) -> None:
    """Connect to Sphinx."""
    app.add_css_file(LINKS.removeprefix("_static/"))
    app.connect("builder-inited", _forget_pdf)
