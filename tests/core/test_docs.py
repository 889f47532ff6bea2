"""Every relative link in the docs leads to a file, and to a heading if it names one."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    spans = [span for block in tokens(page) for span in block.children or ()]
    addresses = filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans))
    return [link for link in map(urlsplit, addresses) if not link.scheme]


def anchors(page):
    blocks = tokens(page)
    titles = [blocks[at + 1].content for at, one in enumerate(blocks) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    target = page.parent / (link.path or page.name)
    return target.exists() and (not link.fragment or link.fragment in anchors(target))


def test_every_relative_link_resolves():
    found = [(page, link) for page in PAGES for link in links(page)]
    broken = [f"{page.name}: {link.geturl()}" for page, link in found if not resolves(page, link)]
    assert found
    assert not broken, "\n".join(broken)
