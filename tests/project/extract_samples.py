"""Writes the ```cpp blocks of Markdown pages as one test program. Arguments: the output, then the pages.

A block is a run of statements, or a whole program with a main. Lines up to a last unindented `};`
that closes a struct go before the test case, since a local class cannot have member templates.
Blocks that use MPI are left to the MPI tests' own extraction.
"""
import re
import sys
from pathlib import Path

out = ['#include "support/test.hpp"', "#include <cassert>", "#include <cstdio>", "#undef assert",
       "#define assert(...) CHECK(static_cast<bool>(__VA_ARGS__))"]
includes = set()
for page in map(Path, sys.argv[2:]):
    text = page.read_text()
    for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, block.start()) + 2
        includes.update(re.findall(r"^#include .*", block[1], re.MULTILINE))
        code = re.sub(r"^#include .*", "", block[1], flags=re.MULTILINE)
        opening = f'TEST_CASE("{page.name}:{line}") {{'
        if "int main() {" in code:
            code = code.replace("int main() {", opening)
        else:
            types = [*re.finditer(r"^struct .*?^};", code, re.MULTILINE | re.DOTALL)]
            at = types[-1].end() if types else 0
            code = f"using namespace clfold; {code[:at]}{opening}{code[at:]}}}"
        out += [f"namespace sample_{len(out)} {{", f'#line {line} "{page}"', code, "}"]
Path(sys.argv[1]).write_text("\n".join([*sorted(includes), *out]) + "\n")
