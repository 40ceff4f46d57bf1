"""The templates of the XML formats and the report. Every value put into one is escaped."""

import re
from pathlib import Path

import jinja2

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **context: object) -> bytes:
    return NOT_XML.sub(" ", TEMPLATES.get_template(template).render(context)).encode()
