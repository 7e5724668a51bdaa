"""Writes the ```cpp blocks of Markdown pages as one test program. Arguments: the output, then the pages.

A block is a run of statements, or a whole program with a main. Lines up to the last struct go before
the test case, since a local class cannot have member templates. An output whose name starts with
"mpi" gets the blocks that use MPI, and any other gets the rest.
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
        if ("mpi::" in block[1]) != sys.argv[1].startswith("mpi"):
            continue
        line = text.count("\n", 0, block.start()) + 2
        includes.update(re.findall(r"^#include .*", block[1], re.MULTILINE))
        code = re.sub(r"^#include .*", "", block[1], flags=re.MULTILINE)
        opening = f'TEST_CASE("{page.name}:{line}") {{'
        if 'devices("all")' in code:
            opening += "if (!test::may_share_floats()) return;"
        if "int main() {" in code:
            code = code.replace("int main() {", opening)
        else:
            types = [*re.finditer(r"^struct .*?^};(\nCLFOLD_STRUCT.*?;)?", code, re.MULTILINE | re.DOTALL)]
            at = types[-1].end() if types else 0
            code = f"using namespace clfold; {code[:at]}{opening}{code[at:]}}}"
        out += [f"namespace sample_{len(out)} {{", f'#line {line} "{page}"', code, "}"]
assert any("TEST_CASE" in part for part in out)
Path(sys.argv[1]).write_text("\n".join([*sorted(includes), *out]) + "\n")
