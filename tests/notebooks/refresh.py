"""Run `quick` and put its outputs into the committed notebooks. Read the diff before you commit it."""

import sys
import tempfile
from pathlib import Path

import nbformat

from polyprobe.cli import main
from polyprobe.report.inputs import code_hash

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def copy_outputs(executed, path):
    """Outputs only: papermill's timings, paths and injected cell stay out of the repository."""
    notebook, ran = nbformat.read(path, 4), {cell.id: cell for cell in nbformat.read(executed, 4).cells}
    for number, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        cell.execution_count, cell.outputs = number, ran[cell.id].outputs
        for output in cell.outputs:
            if "application/vnd.jupyter.widget-view+json" in output.get("data", {}):
                output.data = {"text/plain": "(A widget. Run the notebook to use it.)"}
            if "execution_count" in output:
                output.execution_count = number
    notebook.metadata.report.code = code_hash(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if status := main(["run", "--out", folder, *sys.argv[1:]]):
            sys.exit(status)
        for executed in Path(folder).glob("*.ipynb"):
            copy_outputs(executed, NOTEBOOKS / executed.name)
