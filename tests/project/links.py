#!/usr/bin/env python3
"""Checks that every relative link of the Markdown pages under a folder reaches its file and heading."""
import re
import sys
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(page: Path, link: str) -> bool:
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return not target.exists() or (anchor != "" and anchor not in anchors(target))


root = Path(sys.argv[1])
links = [(page, link) for page in [*root.glob("*.md"), *root.glob("docs/*.md")]
         for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
         if not link.startswith("http")]
broken = [f"{page}: {link}" for page, link in links if is_broken(page, link)]
print(f"{len(broken)} of {len(links)} links are broken", *broken, sep="\n")
sys.exit(1 if broken or not links else 0)
