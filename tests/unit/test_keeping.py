"""A result is out of date only if something that it used has changed, and a page is kept only if all that is known."""

import os
import re
import shutil
from pathlib import Path
from unittest import mock

import nbformat
import pytest
from loopback_hub import serving
from nbformat.v4 import new_code_cell, new_notebook

from polyprobe import studies
from polyprobe.cli import main
from polyprobe.hub.files import current_commit
from polyprobe.report import keeping, runner
from polyprobe.report.inputs import code_hash, read_declaration, settings_hash

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PARAMETERS = 'profile = "quick"\ndata = None\noverrides = []'
CATALOG = "pretraining_text: {name: Mine, files: ['text/*.txt']}"
READ_AND_RUN_A_JOB = """
from polyprobe import studies
from polyprobe.experiments import Step
study = studies.load(profile, data, overrides)
files = study.files.matching(study.catalog.pretraining_text.files)
step = Step("copy", 1, lambda workspace, files: (workspace.folder / "a.txt").write_text("1"))
study.store.get(step.job("", files=files))
"""


@pytest.fixture
def project(tmp_path, write, monkeypatch):
    """Add a notebook to an empty project. Its cells run in this process, which saves starting a kernel."""
    shutil.copytree(ROOT / "params", tmp_path / "params")
    write("mine.yaml", CATALOG)
    write("text/a.txt", "Kar yağıyor.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("POLYPROBE_USER_DATA", str(tmp_path / "user-data"))

    def run_here(notebook, scratch_copy, parameters, kernel):
        variables = kernel["config"].KernelManager.variables
        shutil.copy(notebook, scratch_copy)
        with mock.patch.dict(os.environ, variables):
            exec(nbformat.read(notebook, 4).cells[1].source, dict(parameters))
        return runner.DONE, ""

    monkeypatch.setattr(runner, "_run_kernel", run_here)

    def add(code, name="01_a", is_ours=True, ignores=()):
        notebook = new_notebook(
            cells=[new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_code_cell(code)]
        )
        notebook.metadata["report"] = {"code": code_hash(notebook) if is_ours else "other", "ignores": list(ignores)}
        return write(f"notebooks/{name}.ipynb", nbformat.writes(notebook))

    return add


@pytest.fixture
def run(capsys):
    def output(*options):
        assert main(["run", "--data", "./mine.yaml", "--set", "compute.workers=1", *options]) == 0
        return capsys.readouterr().out

    return output


@pytest.mark.parametrize(
    ("changed_file", "reason"),
    [
        ("text/a.txt", "a.txt has changed"),
        ("text/b.txt", "the files that match text/*.txt have changed"),
        ("user-data/translations/tr.jsonl", "a journal of translations has changed"),
        ("reports/quick/.kept/01_a.json", "there is no record"),
    ],
)
def test_a_changed_input_runs_the_notebook_again(project, run, write, changed_file, reason):
    project(READ_AND_RUN_A_JOB)
    assert "done after" in run()
    write("unrelated.log", "x")
    assert "Nothing has changed" in run()
    write(changed_file, "Yağmur.")
    assert f"running again, since {reason}" in run()
    assert "Nothing has changed" in run()


def test_a_damaged_job_new_code_and_other_settings_run_it_again(project, run, write, monkeypatch):
    monkeypatch.setattr(keeping, "_PACKAGE", write("package/claims.yaml", "1").parent)
    notebook = project(READ_AND_RUN_A_JOB)
    run()
    next(Path("store").glob("copy/*/a.txt")).write_text("22")
    assert "a stored job or a rating has changed" in run()
    write("package/claims.yaml", "22")
    assert "polyprobe's code has changed" in run()
    notebook.write_text(notebook.read_text() + "\n")
    assert "the notebook has changed" in run()
    write("mine.yaml", CATALOG.replace("Mine", "Ours"))
    assert "a setting that it uses has changed" in run()
    assert "--force was given" in run("--force")


def test_any_other_notebook_runs_every_time(project, run):
    project("pass", is_ours=False)
    run()
    assert "it is your own notebook, or you have edited it" in run()


def test_a_kept_notebooks_page_is_written_again(project, run):
    project("pass")
    run()
    page = Path("reports/quick/01_a.html")
    original = page.read_text()
    page.write_text("edited")
    assert "kept, since" in run()
    assert page.read_text() == original


def test_a_journal_may_grow_during_a_run(project, run, write):
    write("user-data/translations/tr.jsonl", "one\n")
    for name in ("01_a", "02_b"):
        project("with open('user-data/translations/tr.jsonl', 'a') as file: file.write('more')", name)
    run()
    assert "Nothing has changed" in run()


def test_a_new_rating_runs_the_notebook_that_shows_the_sheets(project, capsys):
    project("from polyprobe import studies\nstudies.rating_folder(studies.load(profile, data, overrides))")
    for _ in range(2):
        main(["run", "--set", "compute.workers=1"])
    assert "Nothing has changed" in capsys.readouterr().out
    sheet = min(Path("user-data").rglob("*.csv"))
    sheet.write_bytes(sheet.read_bytes() + b"\r\n")
    main(["run", "--set", "compute.workers=1"])
    assert "a stored job or a rating has changed" in capsys.readouterr().out


def test_a_job_that_is_not_available_is_tried_again(project, run):
    failing = "def work(workspace): raise polyprobe.NotAvailable('no server')"
    attempt = "polyprobe.studies.load(profile, data, overrides).store.attempt([Step('step', 1, work).job('')])"
    project(f"import polyprobe.studies\nfrom polyprobe.experiments import Step\n{failing}\n{attempt}")
    run()
    assert "one of its jobs could not be computed" in run()


@pytest.mark.parametrize("status", [runner.FAILED, runner.NOT_RUN])
def test_a_notebook_that_did_not_finish_is_never_kept(project, capsys, monkeypatch, status):
    project("pass")
    monkeypatch.setattr(
        runner, "_run_kernel", lambda notebook, copy, *_: shutil.copy(notebook, copy) and (status, "why")
    )
    main(["run"])
    main(["run"])
    assert f'its last status was "{status}"' in capsys.readouterr().out


def test_a_new_commit_on_the_hub_runs_the_notebook_again(project, run, write, tmp_path, monkeypatch):
    folder = write("model/config.json", '{"model_type": "bert"}').parent
    project("from polyprobe import studies\nstudies.models.find_model(studies.load(), 'me/bert')")
    with serving(monkeypatch, tmp_path / "cache") as server:
        server.publish("me/bert", folder, "a" * 40)
        run()
        assert "Nothing has changed" in run()
        server.publish("me/bert", folder, "b" * 40)
        assert "the hub has another commit of me/bert" in run()
        server.stop()
        assert current_commit("me/bert") == "b" * 40  # from the cache
        assert "Nothing has changed" in run()


def test_a_partial_run_dates_only_the_notebooks_that_use_its_setting(project, run):
    project("pass", "01_a", ignores=["nli.quality"])
    project("pass", "02_b")
    project("pass", "03_c", is_ours=False, ignores=["nli.quality"])
    project("pass", "10_d")
    run()
    run("nli.quality.ratings=collected", "--only", "10")
    statuses = re.findall("<td>(done|out of date)</td>", Path("reports/quick/index.html").read_text())
    assert statuses == ["done", "out of date", "out of date", "done"]


@pytest.mark.parametrize(
    ("change", "dated"),
    [
        ("nli.quality.ratings=collected", "10 13"),
        ("structural.probe.rank=7", "07 08 14"),
        ("across_languages.fits=2", "15"),
        ("use.pairs=20", "16"),
        ("compute.workers=7", ""),
        ("corpus.seed=9", " ".join(f"{number:02}" for number in range(17))),
    ],
)
def test_which_of_our_notebooks_a_setting_dates(change, dated):
    before, after = studies.load(), studies.load(overrides=change)
    ignored = {path.name[:2]: read_declaration(path).ignores for path in NOTEBOOKS}
    changed = [name for name, keys in ignored.items() if settings_hash(before, keys) != settings_hash(after, keys)]
    assert changed == dated.split()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_notebook_has_the_hash_of_its_code(path):
    assert read_declaration(path).is_ours, "Its code has changed. Check its `ignores`, and run make notebooks."
