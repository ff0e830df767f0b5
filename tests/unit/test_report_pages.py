"""What a report makes of a notebook's equations, prices and teaching cells."""

import csv
import html
import io
import re
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from polyprobe import studies, views
from polyprobe.report import opening
from polyprobe.report._blocks import split_into_blocks
from polyprobe.report._markdown import markdown_to_html
from polyprobe.report.pages import write_report
from polyprobe.report.sections import ARMS_TITLES, GATES_TITLE
from polyprobe.report.summary import write_summary

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def test_equations_become_mathml():
    page = markdown_to_html("The mean $\\bar{x}_i$ of *all* is\n\n$$\n\\frac{1}{n}\n- \\sum_j x_j\n$$")
    assert page.count('display="inline"') == 1
    assert page.count('display="block"') == 1
    assert "<mfrac><mrow><mn>1</mn></mrow><mrow><mi>n</mi></mrow></mfrac>" in page
    assert "<em>all</em>" in page
    assert "$" not in page


def test_aligned_equations_are_rows_of_a_table():
    page = markdown_to_html(r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$")
    assert page.count("<mtr>") == 2
    assert page.count('<mtd columnalign="right">') == 2


@pytest.mark.parametrize("text", ["It costs $15.", "From $15 to $20", "$5/$6", "15$ or 20$", "US$15 and US$20"])
def test_a_price_stays_text(text):
    assert markdown_to_html(text) == f"<p>{text}</p>\n"


def test_a_price_before_an_equation_stays_text():
    assert markdown_to_html("At $15 for $n$ letters").startswith("<p>At $15 for <math")


def test_code_is_not_typeset():
    assert "<math" not in markdown_to_html('`$x$`, $5 and `a$`\n\n```python\nname = "$x$ $$y$$"\n```')


def test_a_less_than_sign_opens_no_tag():
    assert "<mtext>a&lt;b</mtext>" in markdown_to_html(r"$\text{a<b}$")


def test_a_malformed_equation_shows_its_source():
    assert '<code class="malformed-equation">a&lt;x^</code>' in markdown_to_html("$a<x^$")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_equation_of_the_notebooks_is_typeset(path):
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            page = markdown_to_html(cell.source)
            assert "malformed-equation" not in page, cell.source
            assert "<mi>\\" not in page, cell.source  # a command that latex2mathml does not know
            assert "<mi>&</mi>" not in page, cell.source  # an environment that it does not know


def test_a_teaching_cell_is_shown_on_its_own_page_only(tmp_path):
    figure = {"application/vnd.plotly.v1+json": {"data": [], "layout": {"title": {"text": "A worked example"}}}}
    worked = [new_output("display_data", figure), new_output("stream", text="A sentence of the data")]
    cells = [
        new_markdown_cell("## What it means"),
        new_code_cell("teach()", outputs=worked, metadata={"tags": ["teaching"]}),
        new_code_cell("conclude()", outputs=[new_output("stream", text="It costs $x$ dollars")]),
    ]
    state = {"settings": "", "status": "done", "cause": ""}
    path = tmp_path / "01_lesson.ipynb"
    nbformat.write(new_notebook(cells=cells, metadata={"polyprobe": state}), path)
    study = studies.load()

    index = write_report(tmp_path, [path], study, "").read_text("utf-8")
    summary = write_summary(tmp_path, [path], study, "", "polyprobe run").read_text("utf-8")
    part = (tmp_path / "parts" / "01_lesson.json").read_text("utf-8")
    page = (tmp_path / "01_lesson.html").read_text("utf-8")

    for text in ("A worked example", "A sentence of the data"):
        assert text in page
        assert text not in index + summary + part
    assert "It costs $x$ dollars" in index  # what a cell prints is never typeset
    assert "It costs" in summary


def test_the_report_knows_the_titles_of_the_arms():
    figure_title, *table_titles = ARMS_TITLES
    models = pd.DataFrame({"architecture": "T", "arm": list("ABC"), "model": list("xyz"), "primary": [1, 2, 3]})
    assert views.arms(models, "").layout.title.text == figure_title
    code = "".join(cell.source for cell in nbformat.read(NOTEBOOKS[8], 4).cells)
    for title in [*table_titles, GATES_TITLE]:
        assert f'"{title}"' in code


def test_a_report_gives_the_arms_then_the_claims_then_the_gates(tmp_path):
    def output(title):
        table = views.table(
            pd.DataFrame({"claim": ["It rises (§5)"], "verdict": ["supported"]}), title, f"The source of {title}"
        )
        metadata = {"text/html": {"report": asdict(table)}}
        return new_output("display_data", {"text/html": table.source}, metadata=metadata)

    titles = ["Other results", GATES_TITLE, "Verdicts at this scale", ARMS_TITLES[1]]
    cells = [new_code_cell("show()", outputs=[output(title) for title in titles])]
    state = {"settings": "", "status": "done", "cause": ""}
    path = tmp_path / "08_lesson.ipynb"
    nbformat.write(new_notebook(cells=cells, metadata={"polyprobe": state}), path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "opening.md").write_text("The answer is no.")
    (tmp_path / "parts" / "limits.md").write_text("The models are small.")

    index = write_report(tmp_path, [path], studies.load(), "").read_text("utf-8")
    summary = write_summary(tmp_path, [path], studies.load(), "", "polyprobe run").read_text("utf-8")

    arms, claims, gates, others = (f"The source of {title}" for title in reversed(titles))
    in_index = [arms, claims, gates, others]
    in_summary = ["The answer is no.", arms, claims, gates, "The models are small.", others]
    assert sorted(in_index, key=index.index) == in_index
    assert sorted(in_summary, key=summary.index) == in_summary


VERDICTS = views.table(
    pd.DataFrame(
        [
            ("M1", "Tense gains (§5)", "supported", ""),
            ("M2", "Depth gains (§5)", "inconclusive", ""),
            ("M3", "Large bridges gain (§5)", "not run", "it needs two bridge sizes"),
            ("M4", "Small bridges lose (§6)", "not run", "it needs two bridge sizes"),
        ],
        columns=["id", "claim", "verdict", "note"],
    )
)


def test_the_opening_puts_verdicts_into_words_and_says_what_would_run_the_rest():
    assert " ".join(opening.describe_verdicts(VERDICTS)) == (
        "It decides 1 of the paper's 4 claims, at its own scale. It supports: Tense gains. "
        "For 1, its evidence is too weak to say. It could not test 2."
    )
    [(ids, reason, remedy)] = opening.claims_not_run(VERDICTS)
    assert (ids, reason) == ("M3, M4", "it needs two bridge sizes")
    assert "profile paper" in remedy


def committed_tables():
    """Each result table of the committed notebooks, with the HTML that its page shows."""
    blocks = [block for path in NOTEBOOKS for block in split_into_blocks(nbformat.read(path, 4))]
    return [(block.table, str(block.html)) for block in blocks if block.table]


def test_each_csv_and_latex_export_has_the_cells_of_its_page():
    tables = committed_tables()
    assert len(tables) > 30
    for table, page in tables:
        rows = re.findall("<tr>(.*?)</tr>", page, re.DOTALL)
        shown = [
            [html.unescape(cell) for cell in re.findall("<t[hd] .*?>(.*?)</t[hd]>", row, re.DOTALL)] for row in rows
        ]
        exported = [cells[:-1] for cells in csv.reader(io.StringIO(table.to_csv()))]
        assert [[cell.removeprefix("'") or "–" for cell in cells] for cells in exported] == [
            [cell.removeprefix("'") or "–" for cell in cells] for cells in shown
        ]
        latex_rows = [line for line in table.to_latex().splitlines() if line.endswith(r" \\")]
        numbers = [[re.findall(r"\d+", cell) for cell in line.split(" & ")] for line in latex_rows]
        assert numbers == [[re.findall(r"\d+", cell) for cell in cells] for cells in shown]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_latex_export_compiles(tmp_path):
    hard = pd.DataFrame({"ığüşöç_İ": ["50% of a_b & #1", "[x] $5 {y} ~z^ \\ < > |"]})
    tables = [views.table(hard, "Işık (%)", "A_source"), *(table for table, _ in committed_tables())]
    body = "\\clearpage\n".join(table.to_latex() for table in tables)
    document = f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "tables.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "tables.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, sorted({line for line in result.stdout.splitlines() if line.startswith("!")})
