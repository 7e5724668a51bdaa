#!/usr/bin/env python3
"""Writes source files that try the given headers alone, several to a file.

Usage: header_chains.py FOLDER HEADER..., from the folder that holds clfold/.

In a file, each header includes all those before it. So it sees no more than it would alone, and what
they share is compiled once.
"""
import re
import sys
from functools import cache
from pathlib import Path


@cache
def included_by(header: str) -> frozenset[str]:
    """Directly or not, before its first condition or declaration."""
    opening = re.split(r"^(?:#if|namespace|CLFOLD_BEGIN)", Path(header).read_text(), maxsplit=1, flags=re.MULTILINE)[0]
    direct = re.findall(r'^#include "(clfold/.*)"', opening, re.MULTILINE)
    return frozenset(direct).union(*map(included_by, direct))


def main() -> None:
    left = sorted(sys.argv[2:], key=lambda header: -len(included_by(header)))
    while left:
        chain = [left[0]]
        for header in left:
            if header in included_by(chain[0]):
                chain.insert(0, header)
        left = [header for header in left if header not in chain]
        name = chain[-1].replace("/", "_")
        Path(sys.argv[1], f"{name}.cpp").write_text("".join(f"#include <{header}>\n" for header in chain))


main()
