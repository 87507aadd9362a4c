"""A student's Markdown, HTML and pictures as JupyterLab shows them, with nothing that can act."""

import re
from collections.abc import Mapping
from html import escape
from urllib.parse import quote, unquote

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from markdown_it import MarkdownIt

from classroom.grades.formulas import Formulas

Attachments = Mapping[str, Mapping[str, str]]

PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_TAGS = re.compile(
    "a|b|big|blockquote|br|caption|center|code|dd|del|details|div|dl|dt|em|font|h[1-6]|hr|i|img|ins"
    "|kbd|li|mark|ol|p|pre|s|small|span|strike|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead"
    "|tr|tt|u|ul"
)
_HARMLESS = ("align", "alt", "color", "colspan", "height", "rowspan", "start", "type", "width")
_STYLE = re.compile(
    r"(?<![\w-])(?:(?:max-)?(?:width|height)|zoom|color|text-align|font-weight) *: *[\w.%#]+"
)


def markdown(source: str, attachments: Attachments, formulas: Formulas) -> str:
    """Return a cell of Markdown as HTML, with a placeholder for each formula."""
    return clean(_MARKDOWN.render(formulas.hide(source)), attachments, formulas)


def clean(html: str, attachments: Attachments, formulas: Formulas) -> str:
    """Keep the tags that lay out text. Any other is shown as text, so that no word is lost."""
    try:
        soup = BeautifulSoup(f"<div>{html}</div>", "html.parser", multi_valued_attributes=None)
    except ParserRejectedMarkup:
        return f"<pre>{escape(formulas.restore(html))}</pre>"
    for tag in soup.find_all("style"):
        tag.decompose()
    for text in soup.find_all(string=True):
        plain = f"{text.PREFIX}{text}{text.SUFFIX}"  # which turns a comment into text
        text.replace_with(formulas.restore(plain) if text.find_parent(["code", "pre"]) else plain)
    for tag in soup.find_all(True):
        given = {name: formulas.restore(str(value)) for name, value in tag.attrs.items()}
        if _TAGS.fullmatch(tag.name):
            _restrict(tag, given, attachments)
        else:
            words = [f"{name}={value}" if value else name for name, value in given.items()]
            tag.insert_before(f"<{' '.join([tag.name, *words])}>")
            tag.unwrap()
    return soup.decode()


def _restrict(tag: Tag, given: Mapping[str, str], attachments: Attachments) -> None:
    tag.attrs = {name: value for name, value in given.items() if name in _HARMLESS}
    if styles := _STYLE.findall(given.get("style", "")):
        tag["style"] = ";".join(styles)
    if tag.name == "a" and given.get("href", "").startswith(("https://", "http://")):
        tag["href"] = given["href"]
    if tag.name == "details":  # so that no part of an answer is missed
        tag["open"] = ""
    if tag.name == "img":
        source = given.get("src", "")
        source = picture(attachments.get(unquote(source.removeprefix("attachment:")), {})) or source
        if source.startswith("data:image/"):
            tag["src"] = source
        else:
            tag.replace_with(f"[A picture that is not in the notebook: {source[:200]}]")


def picture(data: Mapping[str, str]) -> str:
    """Return the address that holds the picture of an attachment or an output, if it has one."""
    kind = next((kind for kind in PICTURES if kind in data), None)
    if kind is None:
        return ""
    if data[kind].lstrip().startswith("<"):  # an output holds SVG as it is
        return f"data:{kind},{quote(data[kind], errors='replace')}"
    return f"data:{kind};base64,{data[kind]}"
