"""The code blocks of the manual. As a program, it writes the C++ ones to the named file."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "bench/README.md"]


class Snippet(NamedTuple):
    name: str
    language: str
    code: str


def snippets(page: Path) -> list[Snippet]:
    text = page.read_text(encoding="utf-8")
    where = page.relative_to(ROOT)
    return [
        Snippet(f"{where}:{text.count(chr(10), 0, block.start()) + 1}", block[1], block[2])
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)
    ]


def as_cpp(snippet: Snippet) -> str:
    """A function with the snippet as its body, in which the members of `Scene` are in scope."""
    includes = "".join(re.findall(r"^#include.*\n", snippet.code, re.M))
    body = re.sub(r"^#include.*", "", snippet.code, flags=re.M)
    needs = "CPN_WITH_MPI" if "MPI_" in body else "CPN_WITH_CUDA" if "cuda:" in body else "1"
    scene = {"CPN_WITH_MPI": "MpiScene", "CPN_WITH_CUDA": "CudaScene", "1": "Scene"}[needs]
    kind = re.sub(r"\W", "_", snippet.name)
    page, line = snippet.name.split(":")
    return (
        f"#if {needs}\n{includes}struct {kind} : {scene} {{\nvoid run() {{\n"
        f'#line {int(line) + 1} "{page}"\n{body}}}\n}};\n'
        f'const bool is_{kind}_listed = list("{snippet.name}", [] {{ {kind}().run(); }});\n#endif\n'
    )


if __name__ == "__main__":
    found = [each for page in PAGES for each in snippets(page) if each.language == "cpp"]
    Path(sys.argv[1]).write_text('#include "scenes.hpp"\n' + "".join(map(as_cpp, found)))
