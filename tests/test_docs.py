"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib
import pytest
from matplotlib import pyplot

import credenet
from credenet import datasets, decision, metrics, plot

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|\b(?:src|href)=\"([^\"]+)\"")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def examples(page):
    """Each Python block, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(3)) + re.sub(f"(?m)^{block[1]}", "", block[3])
        for block in FENCE.finditer(text)
        if block[2] == "python"
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    titles = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]
    return {*slugs, *(f"{slug}-{n}" for slug in slugs for n in range(1, slugs.count(slug)))}


def broken_links(page):
    for groups in LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = urlsplit("".join(groups))
        target = page.parent / unquote(link.path) if link.path else page
        if link.scheme:
            continue
        has_anchor = link.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and link.fragment not in anchors(target)):
            yield link.geturl()


@each_of([page for page in PAGES if examples(page)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace = {"__name__": "__main__"}
    try:
        for source in examples(page):
            exec(compile(source, page, "exec"), namespace)
    finally:
        pyplot.close("all")


@each_of([*PAGES, ROOT / "benchmarks" / "README.md"])
def test_the_links_resolve(page):
    assert list(broken_links(page)) == []


def test_the_checks_see_what_a_page_holds(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`, here\n[a](#a-title-here) [b](page.md#remark) ![c](gone.png) `x[0](y)`\n"
        "[d](https://example.org/page)\n1. Step\n   ```python\n   # Remark\n   ```\n"
        "```sh\n# Remark\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#remark", "gone.png"]
    assert examples(page) == ["\n" * 5 + "# Remark\n"]


@pytest.mark.parametrize("module", [credenet, datasets, decision, metrics, plot])
def test_every_public_name_is_in_the_reference(module):
    listed = re.findall(r"`(\w+)", prose(ROOT / "docs" / "api.md"))
    assert set(module.__all__) - set(listed) == set()
