import ast
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from polyprobe import InputError
from polyprobe.cli import main
from polyprobe.report import runner
from polyprobe.report.command import _independent_series
from polyprobe.report.inputs import code_hash
from polyprobe.report.parameters import parameters_for

ROOT = Path(__file__).parents[2]
PARAMETERS = 'profile = "quick"\ndata = None\noverrides = []'


@pytest.fixture
def project(tmp_path, write, monkeypatch):
    """A working folder with the real params and notebooks of the test's own."""
    for path in (ROOT / "params").rglob("*.yaml"):
        write(path.relative_to(ROOT), path.read_text())
    monkeypatch.chdir(tmp_path)

    def add(name, *cells):
        cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), *map(new_code_cell, cells)]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return write(
            f"notebooks/{name}.ipynb", nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))
        )

    return add


@pytest.mark.slow
def test_a_failure_names_notebook_cell_and_cause_and_the_rest_still_run(project, tmp_path, capsys):
    project("01_broken", "x = 1", "x / 0")
    project("02_absent", "import polyprobe\nraise polyprobe.NotAvailable('no treebank')")
    project("03_fine", "print(overrides, '</pre><i>')")
    assert main(["run", "--set", "seeds=[7]"]) == 1
    assert "01_broken.ipynb, cell In [4]:\n    x / 0\nZeroDivisionError: division by zero" in capsys.readouterr().err
    index = (tmp_path / "reports/quick/index.html").read_text()
    assert all(text in index for text in ("Failed: 01_broken", "Not run: no treebank", "<td>done</td>"))
    assert "[&#39;seeds=[7]&#39;] &lt;/pre&gt;&lt;i&gt;" in (tmp_path / "reports/quick/03_fine.html").read_text()
    assert main(["run", "--only", "2"]) == 0
    assert (tmp_path / "reports/quick/index.html").read_text().count("<td>out of date</td>") == 2


def mark_as_ours(path):
    notebook = nbformat.read(path, 4)
    notebook.metadata.report = {"code": code_hash(notebook)}
    nbformat.write(notebook, path)


def test_only_the_second_study_and_a_users_notebooks_must_run_in_order(project):
    ours = sorted((ROOT / "notebooks").glob("*.ipynb"))
    longest, *others = _independent_series(ours)
    assert [path.name[:2] for path in longest] == ["09", "10", "11", "12", "13"]
    assert sorted(others) == [[path] for path in ours if path not in longest]
    with_own = [*ours, project("20_mine")]
    assert _independent_series(with_own) == [with_own]


@pytest.mark.slow
def test_notebooks_run_side_by_side_and_an_interrupt_ends_both(project, tmp_path):
    for name in ("01_a", "02_b"):
        wait = f"import os, time\nopen(f'{tmp_path}/{{os.getpid()}}.pid', 'w')\ntime.sleep(600)"
        mark_as_ours(project(name, wait))
    # A shell's background jobs, such as this test run may be, pass on that interrupts are ignored.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = subprocess.Popen([sys.executable, "-m", "polyprobe", "run"], preexec_fn=heed_interrupts)
    try:
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("*.pid"))) < 2:
            assert time.monotonic() < deadline, "the second notebook did not start beside the first"
            time.sleep(0.1)
        kernels = [psutil.Process(int(path.stem)) for path in tmp_path.glob("*.pid")]
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == 130
    finally:
        command.kill()
    _, left = psutil.wait_procs(kernels, timeout=10)
    running = [kernel for kernel in left if kernel.status() != psutil.STATUS_ZOMBIE]
    for kernel in running:
        kernel.kill()
    assert running == []


def set_parameters_cell(path, source):
    notebook = nbformat.read(path, 4)
    notebook.cells[0].source = source
    nbformat.write(notebook, path)


@pytest.mark.slow
def test_the_cell_counts_as_by_hand_and_a_partial_run_keeps_every_page(project, tmp_path):
    show = "from polyprobe import config\nprint(config.load_profile(profile, overrides).corpus)"
    own = project("01_own", show)
    set_parameters_cell(own, PARAMETERS.replace("[]", '["corpus.merges=150", "corpus.dev=7"]'))
    project("02_plain")
    report = tmp_path / "reports/quick"
    assert main(["run", "--only", "01", "--set", "corpus.dev=9"]) == 0
    page = (report / "01_own.html").read_text()
    assert "dev=9 test=100 merges=150" in page  # the command line wins only where both set a key
    assert "settings of its own: --profile quick --set corpus.merges=150 corpus.dev=7 corpus.dev=9" in page

    assert main(["run", "--only", "02", "--set", "nli.quality.raters=12"]) == 0
    page = (report / "01_own.html").read_text()
    assert "dev=9 test=100 merges=150" in page
    assert "Out of date: It was run with --profile quick --set corpus.merges=150" in page
    assert '<a href="01_own.html">' in (report / "index.html").read_text()


def test_the_command_line_wins_over_the_cell_only_where_it_is_given(project):
    path = project("01_a")
    set_parameters_cell(path, 'profile = "laptop"\ndata: str = "builtin"\noverrides = "seeds=[2]; corpus.dev=7"')
    in_cell = {"profile": "laptop", "data": "builtin", "overrides": ["seeds=[2]", "corpus.dev=7"]}
    assert parameters_for(path, {"profile": None, "data": None, "overrides": []}) == in_cell
    assert parameters_for(path, {"profile": "quick", "data": None, "overrides": []}) == in_cell | {"profile": "quick"}


def test_a_wrong_setting_in_a_cell_names_its_notebook(project, capsys):
    set_parameters_cell(project("01_a"), 'profile = "quick"\ndata = None\noverrides = ["corpus.mergs=1"]')
    assert main(["run"]) == 2
    assert "01_a.ipynb, in its parameters cell: setting 'corpus.mergs=1'" in capsys.readouterr().err


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_an_explorers_cell_needs_only_the_cells_above_the_first_heading(path):
    """ruff names each variable that the cell reads, and that neither it nor those cells set."""
    cells = nbformat.read(path, 4).cells
    first_heading = next(place for place, cell in enumerate(cells) if place and cell.cell_type == "markdown")
    opening = "\n".join(cell.source for cell in cells[1:first_heading])
    for cell in cells[first_heading:]:
        if cell.cell_type == "code" and re.search(r"views\.(\w+_explorer|rating_widget)", cell.source):
            command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
            result = subprocess.run(command, input=f"{opening}\n{cell.source}", text=True, capture_output=True)
            assert result.returncode == 0, result.stdout


def test_progress_from_the_kernel_reaches_the_terminal(project, tmp_path):
    notebook, lines = project("01_a", "from polyprobe import progress\nprogress.say('half way')"), []
    assert runner.execute(notebook, tmp_path / "out.ipynb", {}, "", lines.append) == ("done", "")
    assert lines == ["half way"]


def test_an_unknown_parameter_is_refused(project, tmp_path):
    with pytest.raises(InputError, match=r"no parameter 'profil'\. Did you mean 'profile'"):
        runner.execute(project("01_a"), tmp_path / "out.ipynb", {"profil": "paper"}, "", print)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "lapton"], "Did you mean 'laptop'"),
        (["--data", "open_samples"], "Did you mean 'open-samples'"),
        (["--only", "77"], "no notebook '77'"),
        (["--set", "head=40"], "unknown key 'head'"),
        (["--out", "notebooks"], "would overwrite"),
    ],
)
def test_bad_arguments_stop_before_anything_runs(project, tmp_path, capsys, arguments, message):
    project("01_a")
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_committed_notebooks_are_executed_and_take_literal_parameters(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    values = {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(cells[0].source).body}
    assert [values.pop(name) for name in ("profile", "data", "overrides")] == ["quick", None, []]
    assert list(values) == {"00": ["model", "batch"], "14": ["model"]}.get(path.name[:2], [])
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)


@pytest.mark.slow
def test_cells_that_need_what_an_import_left_out_are_skipped_and_the_rest_run(project, tmp_path):
    path = project("01_a", "import polyprobe\nraise polyprobe.errors.WeightsLeftOut('none')", "1 / 0", "print('table')")
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells[1:3]:
        cell.metadata.tags = ["needs-weights"]
    nbformat.write(notebook, path)
    assert runner.execute(path, tmp_path / "out.ipynb", {}, "", print) == ("done", "")
    texts = [cell.outputs[0].text for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells[-3:]]
    assert [text[:7] for text in texts] == ["Not run", "Not run", "table\n"]
