"""Notebooks as `polyprobe run` leaves them, made without a kernel."""

import nbformat

from polyprobe.report.inputs import read_declaration, settings_hash
from polyprobe.report.pages import write_report
from polyprobe.report.sections import read_sections


def mark_as_run(source, folder, study):
    notebook = nbformat.read(source, 4)
    settings = settings_hash(study, read_declaration(source).ignores)
    notebook.metadata["polyprobe"] = {"settings": settings, "status": "done", "cause": "", "versions": ["torch 9.9"]}
    nbformat.write(notebook, folder / source.name)


def report_of(notebooks, folder, study):
    for source in notebooks:
        mark_as_run(source, folder, study)
    return write_report(folder, read_sections(notebooks, folder, study), study)
