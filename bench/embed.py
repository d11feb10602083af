"""Writes sentence embeddings for compare.py, made with all-MiniLM-L6-v2.

The text is the English at hand: the docstrings of Python, NumPy, SciPy and scikit-learn.
"""

import argparse
import ast
import random
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# Six to forty-one plain words, from a capital to a full stop.
SENTENCE = re.compile(r"\b[A-Z][a-z]*(?: [\w'`(),-]+){5,40}\.")


def source_files() -> Iterator[Path]:
    yield from Path(sysconfig.get_path("stdlib")).glob("*.py")
    for package in ("numpy", "scipy", "sklearn"):
        yield from Path(sysconfig.get_path("purelib"), package).rglob("*.py")


def sentences(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            yield from SENTENCE.findall(" ".join((ast.get_docstring(node) or "").split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a .npy file")
    parser.add_argument("--rows", type=int, default=18432, help="distinct sentences to embed")
    arguments = parser.parse_args()

    found = sorted({sentence for path in source_files() for sentence in sentences(path)})
    if not 0 < arguments.rows <= len(found):
        parser.error(f"--rows is {arguments.rows}, but {len(found)} sentences were found")
    chosen = random.Random(0).sample(found, arguments.rows)
    vectors = SentenceTransformer(MODEL, device="cpu").encode(chosen, show_progress_bar=True)
    partial = arguments.output.with_suffix(".part.npy")
    np.save(partial, vectors)
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
