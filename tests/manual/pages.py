"""The manual's pages, as a Markdown parser sees them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("edge_node/models/*.md"))]


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, kind):
    return [token for block in blocks(page) for token in block.children or () if token.type == kind]


def links(page):
    return [
        token.attrs.get("href") or token.attrs["src"] for token in inline(page, "link_open") + inline(page, "image")
    ]


def anchors(page):
    """As GitHub makes them."""
    titles = (blocks(page)[at + 1].content for at, block in enumerate(blocks(page)) if block.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def shell_commands(page):
    """In order. What follows a wide gap is a remark."""
    scripts = (block.content for block in blocks(page) if block.type == "fence" and block.info in ("sh", ""))
    lines = (line for script in scripts for line in re.sub(r"\\\n *", "", script).splitlines())
    return [command for line in lines for command in line.partition("   ")[0].split(" && ") if command]
