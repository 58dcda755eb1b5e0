"""The explanation as HTML: the one renderer for files, notebooks and the server's page."""

import base64
import io
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup
from PIL.Image import Image

from vidtell.explain.explanation import LEGEND, NEUTRAL, Explanation, explain
from vidtell.results import Description
from vidtell.terminal import printable

_SIDE, _SCENE_SIDE = 320, 224  # pixels; a long video has thousands of frames to show


def _embedded(picture: Image) -> str:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=75, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()


_TEMPLATES = Environment(
    loader=PackageLoader("vidtell.explain"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters["embedded"] = _embedded


@cache
def stylesheet() -> Markup:
    return Markup(_TEMPLATES.get_template("explanation.css").render(legend=LEGEND, grey=NEUTRAL))


def fragments(description: Description) -> Iterator[tuple[Explanation, Markup]]:
    """Each caption's explanation with its HTML, for a page that has the stylesheet."""
    template = _TEMPLATES.get_template("explanation.html")
    for it in explain(description.captions, _SCENE_SIDE if description.split else _SIDE):
        width, height = it.pictures[0].size if it.pictures else (0, 0)
        shown = {"it": it, "overall": it.overall, "top": it.top, "width": width, "height": height}
        yield it, Markup(template.render(shown).strip())


def notebook(description: Description) -> str:
    """HTML that brings its own styles."""
    heading = Markup("<p><b>{}</b></p>" if description.split else "")
    scenes = (heading.format(it.span) + html for it, html in fragments(description))
    return f"<style>{stylesheet()}</style>{''.join(scenes)}"


def document(description: Description, name: str) -> str:
    """A whole page that needs no other file."""
    return _TEMPLATES.get_template("document.html").render(
        name=printable(name),
        description=description,
        scenes=fragments(description),
        stylesheet=stylesheet(),
    )
