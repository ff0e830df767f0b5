"""What a report makes of a notebook's equations, prices and teaching cells."""

import csv
import html
import io
import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from executed import mark_as_run, report_of
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from polyprobe import studies, views
from polyprobe.report._blocks import split_into_blocks
from polyprobe.report._markdown import markdown_to_html
from polyprobe.report.contents import build_report
from polyprobe.report.sections import read_sections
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
    path = tmp_path / "01_lesson.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    study = studies.load()

    index = report_of([path], tmp_path, study).read_text("utf-8")
    summary = write_summary(tmp_path, [path], study, "polyprobe run").read_text("utf-8")
    part = (tmp_path / "parts" / "01_lesson.json").read_text("utf-8")
    page = (tmp_path / "01_lesson.html").read_text("utf-8")

    for text in ("A worked example", "A sentence of the data"):
        assert text in page
        assert text not in index + summary + part
    assert "It costs $x$ dollars" in index  # what a cell prints is never typeset
    assert "It costs" in summary


def table_cell(table, *tags):
    output = new_output("display_data", {"text/html": table.source}, metadata={"text/html": {"report": asdict(table)}})
    return new_code_cell("show()", outputs=[output], metadata={"tags": list(tags)})


def verdicts(source):
    rows = [
        ("M1", "Tense gains", "supported", "", ""),
        ("M2", "Depth gains", "inconclusive", "", ""),
        ("M3", "Large bridges gain", "not run", "it needs two bridge sizes", "Train more."),
        ("M4", "Small bridges lose", "not run", "it needs two bridge sizes", "Train more."),
    ]
    claims = pd.DataFrame(rows, columns=["id", "claim", "verdict", "note", "remedy"])
    return views.verdict_table(claims.assign(section="§5", published="", effect=1, low=0, high=2, units=3), source)


def test_the_opening_puts_verdicts_into_words_and_says_what_would_run_the_rest(tmp_path):
    path = tmp_path / "08_lesson.ipynb"
    nbformat.write(
        new_notebook(cells=[table_cell(verdicts("Made up."))], metadata={"report": {"topic": "marecek"}}), path
    )
    study = studies.load("laptop")
    mark_as_run(path, tmp_path, study)
    report = build_report(read_sections([path], tmp_path, study), study)
    assert " ".join(report.introductions[0].found) == (
        "It decides 1 of the paper's 4 claims, at its own scale. It supports: Tense gains. "
        "For 1, its evidence is too weak to say. It could not test 2."
    )
    assert report.verdicts[0].reasons == [("M3, M4", "it needs two bridge sizes", "Train more.")]


def structure(notebooks, folder, study):
    """Each part of the report, with a result as its notebook's number and its place in that notebook."""
    folder.mkdir()
    for path in notebooks:
        mark_as_run(path, folder, study)
    report = build_report(read_sections(notebooks, folder, study), study)

    def place(result):
        return result.section.number, [block is result.block for block in result.section.blocks].index(True)

    return {
        "topics": [introduction.topic for introduction in report.introductions],
        "headline": place(report.headline),
        "verdicts": [(table.heading, table.counts, place(table.result)) for table in report.verdicts],
        **{paper: [list(map(place, group)) for group in groups.values()] for paper, groups in report.papers.items()},
    }


@pytest.mark.parametrize(("profile", "headline_notebook"), [("quick", "08"), ("laptop", "13")])
def test_rewording_every_title_leaves_the_structure_as_it_was(tmp_path, profile, headline_notebook):
    for path in NOTEBOOKS:
        notebook = json.loads(path.read_text("utf-8"))
        notebook["cells"][0]["source"][0] = f"# Lesson {path.name[:2]}\n"
        for output in (output for cell in notebook["cells"] for output in cell.get("outputs", [])):
            figure = output.get("data", {}).get("application/vnd.plotly.v1+json", {})
            figure.get("layout", {})["title"] = {"text": "Table 1. Verdicts at this scale"}
            output.get("metadata", {}).get("text/html", {}).get("report", {})["title"] = "Figure 9"
        (tmp_path / path.name).write_text(json.dumps(notebook), "utf-8")
    study = studies.load(profile)
    original = structure(NOTEBOOKS, tmp_path / "original", study)
    assert structure(sorted(tmp_path.glob("*.ipynb")), tmp_path / "reworded", study) == original
    assert original["headline"][0] == headline_notebook
    assert [heading for heading, _, _ in original["verdicts"]] == ["Mareček et al. 2020", "Budur et al. 2020"]
    assert {number for number, _ in original["Budur et al. 2020"][0]} == {"12"}  # Figure 1


def test_a_report_gives_the_arms_then_the_claims_then_the_gates(tmp_path):
    def plain(title):
        return views.table(pd.DataFrame({"x": [1]}), title, f"The source of {title}")

    titles = ["others", "gates", "verdicts", "arms"]
    cells = [
        table_cell(plain("others")),
        table_cell(plain("gates"), "gates"),
        table_cell(verdicts("The source of verdicts")),
        table_cell(plain("arms"), "arms"),
    ]
    path = tmp_path / "08_lesson.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "opening.md").write_text("The answer is no.")
    (tmp_path / "parts" / "limits.md").write_text("The models are small.")

    index = report_of([path], tmp_path, studies.load()).read_text("utf-8")
    summary = write_summary(tmp_path, [path], studies.load(), "polyprobe run").read_text("utf-8")

    arms, claims, gates, others = (f"The source of {title}" for title in reversed(titles))
    in_index = [arms, claims, gates, others]
    in_summary = ["The answer is no.", arms, claims, gates, "The models are small.", others]
    assert sorted(in_index, key=index.index) == in_index
    assert sorted(in_summary, key=summary.index) == in_summary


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
        body = "".join(re.findall(r"\\midrule(.*?)\\bottomrule", table.to_latex(), re.DOTALL))
        numbers = Counter(re.findall(r"\d+(?:\.\d+)?", " ".join(cell for cells in shown[1:] for cell in cells)))
        assert numbers <= Counter(re.findall(r"\d+(?:\.\d+)?", body)), table.title


def test_a_demonstration_links_to_a_copy_of_the_published_findings(tmp_path):
    index = report_of([], tmp_path, studies.load()).read_text("utf-8")
    page = tmp_path / re.search('href="(published/captions/[^"]*)"', index)[1]
    links = re.findall('(?:src|href)="(?!data:|#|http)([^"]*)"', page.read_text("utf-8"))
    assert sum(link.endswith(".png") for link in links) > 5
    assert [link for link in links if not (page.parent / link).is_file()] == []
