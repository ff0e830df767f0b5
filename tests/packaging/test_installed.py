"""The package installed outside the checkout, from a built wheel and from a git URL.

By default the new environment borrows this one's dependencies and runs two notebooks. With POLYPROBE_FULL_INSTALL=1,
pip installs the dependencies too and every notebook runs.
"""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest
from driving import browser_path, chromium, jupyter_lab, open_notebook, watched_page
from pages import PYTHON_BLOCK, write_pud_stand_ins

ROOT = Path(__file__).parents[2]
FULL = bool(os.environ.get("POLYPROBE_FULL_INSTALL"))
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("POLYPROBE", "PYTHON"))}


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=CLEAN, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("lib", "notebooks", "params"):
        shutil.copytree(ROOT / name, folder / name)
    for report in ROOT.glob("reports/*/csv"):
        shutil.copytree(report.parent, folder / "reports" / report.parent.name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run("git", *command.split(), cwd=folder)
    return folder


def install(source, tmp_path):
    """Install into a new environment, and return its folder of programs."""
    venv.create(tmp_path / "env", symlinks=True, with_pip=FULL)
    python, options = tmp_path / "env" / "bin" / "python", ["--constraint", ROOT / "constraints.txt"]
    if not FULL:
        # A path in a .pth file is not searched for more of them, so the editable checkout stays out.
        [packages] = (tmp_path / "env" / "lib").glob("*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        (tmp_path / "env" / "share").symlink_to(Path(sys.prefix) / "share")
        options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, source, *["jupyterlab"] * FULL, cwd=tmp_path)
    assert run(python, "-c", "import polyprobe; print(polyprobe.__file__)", cwd=tmp_path).startswith(str(tmp_path))
    return python.parent


@pytest.fixture(scope="module")
def programs(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=repository)
    return install(next(folder.glob("*.whl")).as_uri(), folder)


def package_files(programs):
    [package] = programs.parent.glob("lib/*/site-packages/polyprobe")
    files = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(package): path.read_bytes() for path in files}


def test_an_install_from_git_has_the_wheels_files(programs, repository, tmp_path):
    from_git = install(f"git+{repository.as_uri()}#egg=polyprobe", tmp_path)
    assert package_files(from_git) == package_files(programs)
    assert run(from_git / "polyprobe", "--version", cwd=tmp_path).startswith("polyprobe ")


def test_the_study_across_languages_runs_as_a_script_and_as_a_params_file(programs, tmp_path):
    page = (ROOT / "docs/how-to/across-languages.md").read_text("utf-8")
    script = PYTHON_BLOCK.search(page)["code"]
    assert len(script.splitlines()) <= 15
    write_pud_stand_ins(tmp_path)
    assert run(programs / "python", "-c", script, cwd=tmp_path).count("difference") == 3

    (tmp_path / "case.yaml").write_text(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])
    run(programs / "polyprobe", "run", "--profile", "case.yaml", "--set", "compute.workers=1", cwd=tmp_path)
    index = (tmp_path / "reports/case/index.html").read_text("utf-8")
    assert "3 comparisons of mBERT and XLM-R: " in index
    assert "not tested" not in index


def test_the_study_of_use_runs_as_a_script_and_as_a_params_file(programs, tmp_path):
    page = (ROOT / "docs/how-to/what-a-model-uses.md").read_text("utf-8")
    script = PYTHON_BLOCK.search(page)["code"]
    assert len(script.splitlines()) <= 10
    write_pud_stand_ins(tmp_path)
    assert run(programs / "python", "-c", script, cwd=tmp_path).count("flip") == 2

    (tmp_path / "number.yaml").write_text(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])
    run(programs / "polyprobe", "run", "--profile", "number.yaml", "--set", "compute.workers=1", cwd=tmp_path)
    assert (tmp_path / "reports/number/index.html").read_text("utf-8").count("steer") >= 1


def test_run_writes_the_report_and_init_gives_notebooks_that_open(programs, tmp_path):
    (work := tmp_path / "my work").mkdir()
    before = set(programs.parent.rglob("*.parquet"))
    run(programs / "polyprobe", "run", *([] if FULL else ["--only", "00", "01"]), cwd=work)
    index = (work / "reports" / "quick" / "index.html").read_text("utf-8")
    assert index.count("<td>done</td>") == (17 if FULL else 2)
    published = work / "reports" / "quick" / re.search('href="(published/[^"#]*)', index)[1]
    figures = re.findall('<img [^>]*src="([^"]*)', published.read_text("utf-8"))
    assert {(published.parent / name).is_file() for name in figures} == {True}
    assert (work / "store").is_dir()
    assert set(programs.parent.rglob("*.parquet")) == before
    root = run(
        programs / "python", "-c", "from polyprobe import config; print(config.load_catalog('official').root)", cwd=work
    )
    assert root.strip() == str(work / "downloads")

    run(programs / "polyprobe", "init", "mine", cwd=work)
    notebooks = sorted((work / "mine" / "notebooks").iterdir())
    assert [path.name for path in notebooks] == sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
    for path in notebooks:
        nbformat.validate(nbformat.read(path, 4))
    (edited := work / "mine" / "params" / "quick.yaml").write_text("extends: paper")
    assert "Kept your versions of" in run(programs / "polyprobe", "init", "mine", cwd=work)
    assert edited.read_text() == "extends: paper"
    if browser_path():
        with jupyter_lab(work / "mine", python=programs / "python") as address, chromium() as browser:
            open_notebook(page := watched_page(browser), address("notebooks/14_your_own_model.ipynb"))
            assert page.locator(".jp-RenderedMarkdown h1").first.inner_text().startswith("14 Your own model")
