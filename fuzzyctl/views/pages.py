"""What the study's page and the notebook displays share: templates, and pictures inside HTML."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("fuzzyctl.views", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def image_address(kind: str, data: bytes) -> str:
    """An address that holds the picture itself, so that the HTML needs no other file."""
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
