"""Runs the manual's snippets, each page's in order and in a folder of sample files.

C and CMake snippets are built by tests/package. Those marked `builds` take a clean clone and many
minutes, so `.ci/full docs` runs them.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from snippets import PAGES, ROOT, Snippet, snippets

import cpn

PROGRAMS = Path(os.environ.get("CPN_PROGRAMS", ROOT / "build/bin"))
BUILDS = re.compile(r"^(\w+=\S+ )*(cmake|pip|sudo|scripts/|cc |python3? \S*bench/|fuzz/)", re.M)
NEEDS_HARDWARE = re.compile(r"gpu-check|--device cuda|benchmark_filter=/cuda")
ON_GPU = re.compile(r"cuda:\d")

# Benchmarks shrink, and Slurm's launcher has a stand-in. Everything else runs as it is written.
PRELUDE = """
set -eo pipefail
cpn() { if [[ $1 == bench ]]; then command cpn "$@" --scale 0.002; else command cpn "$@"; fi; }
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpirun() { command mpirun --oversubscribe "$@"; }
srun() { shift; mpirun -n 2 "$@"; }
sudo() { echo "Not run as root: $*"; }
python() {
  case $1 in
    bench/compare.py) command python "$@" --scale 0.01 --rounds 1 ;;
    bench/scaling.py) command python "$@" --scale 0.004 ;;
    bench/tables.py) command python "$@" --no-peer --seeds 2 ;;
    *) command python "$@" ;;
  esac
}
"""


def write_samples(folder: Path) -> dict[str, object]:
    """Writes the files that snippets name, and returns the variables that they take for granted."""
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 8), np.float32)
    y, labels, queries = np.sin(x[:, :2]), (x[:, 0] > 0).astype(int), x[:20] + 0.01
    arrays = {"x images test-images": x, "y": y, "labels test-labels": labels, "queries": queries}
    for names, values in arrays.items():
        for name in names.split():
            np.save(folder / name, values)
    for name, values in {"base": x, "queries": queries}.items():
        np.insert(values.view(np.int32), 0, 8, axis=1).tofile(folder / f"{name}.fvecs")
    for name in ("model", "huge"):
        cpn.Network.store(x, y, device="cpu").save(folder / f"{name}.safetensors")
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "class"})
    wine.insert(0, "sample", [f"s{row}" for row in wine.index])
    for name in ("data", "test", "new"):
        wine.to_csv(folder / f"{name}.csv", index=False)
    wine.rename(columns={"class": "cultivar"}).to_csv(folder / "wines.csv", index=False)
    return {"cpn": cpn, "np": np, "x": x, "y": y, "queries": queries}


def run(snippet: Snippet, command: list[str], path: Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"PATH": f"{path}:{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, input="")
    assert done.returncode in (0, 77), f"{snippet.name}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done


def run_page(wanted: list[Snippet], everything: list[Snippet], folder: Path) -> None:
    variables = write_samples(folder)
    for snippet in wanted:
        if re.search(r"mpirun|srun|MPI_", snippet.code) and not os.environ.get("CPN_WITH_MPI"):
            continue
        if snippet.language == "python":
            exec(compile(snippet.code, snippet.name, "exec"), variables)
        elif snippet.language == "cpp":
            assert run(snippet, ["doc_snippets", snippet.name], PROGRAMS).returncode == 0
        else:
            printed = run(snippet, ["bash", "-c", PRELUDE + snippet.code], PROGRAMS).stdout
            after = everything[everything.index(snippet) + 1 :][:1]
            if after and after[0].language == "csv":
                assert printed == after[0].code


def cases():
    for page in PAGES:
        for on_gpu in (False, True):
            if wanted := [
                each
                for each in snippets(page)
                if each.language in ("python", "cpp", "sh")
                and not (each.language == "sh" and BUILDS.search(each.code))
                and bool(ON_GPU.search(each.code)) == on_gpu
            ]:
                name = f"{page.relative_to(ROOT)}{' on a GPU' * on_gpu}"
                yield pytest.param(page, wanted, id=name, marks=[pytest.mark.gpu] * on_gpu)


@pytest.mark.parametrize(("page", "wanted"), list(cases()))
def test_a_pages_snippets_run(page, wanted, tmp_path, monkeypatch):
    if any(ON_GPU.search(each.code) for each in wanted) and cpn.cuda_device_count() == 0:
        pytest.skip("there is no GPU")
    monkeypatch.chdir(tmp_path)
    run_page(wanted, snippets(page), tmp_path)


@pytest.mark.builds
def test_the_build_commands_work_in_a_clean_clone(tmp_path, monkeypatch):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "cpn"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    monkeypatch.chdir(tmp_path / "cpn")
    monkeypatch.delenv("PYTHONPATH")
    shutil.copy("examples/package/c/colours.c", "main.c")
    shutil.copy("examples/package/cpp/lookup.cpp", "main.cpp")
    wines = np.column_stack(load_wine(return_X_y=True))
    header = ",".join(f"c{column}" for column in range(wines.shape[1]))
    for table in "wines", "digits", "qsar_fish":
        Path("FOLDER", table).mkdir(parents=True)
        for part in "train", "test":
            np.savetxt(f"FOLDER/{table}/{part}.csv", wines, "%g", ",", header=header, comments="")
    for page in PAGES:
        for each in snippets(page):
            if each.language == "sh" and BUILDS.search(each.code):
                code = each.code.replace("~", str(tmp_path))
                only_parse = "-n" if NEEDS_HARDWARE.search(code) else "+n"
                run(each, ["bash", only_parse, "-c", PRELUDE + code], tmp_path / "venv/bin")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
