"""From a template and plain values to one HTML file, which needs no network and holds no script."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from credenet._wording import NAME_END, NAME_START


def fill_template(name: str, package: str, **values: Any) -> bytes:
    """Any package's template may include the report's, and so look like it."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "kind": lambda block: type(block).__name__}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(name).render(values)
    return page.encode(errors="backslashreplace")


def _prose(text: str) -> Markup:
    """Escape the text, and only then turn the marks around names into elements."""
    text = text.replace(" ± ", "\xa0±\xa0")
    return escape(text).replace(NAME_START, Markup("<bdi>")).replace(NAME_END, Markup("</bdi>"))
