"""Figures and tables for a paper, as LaTeX and the browser really set them."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pandas as pd
import plotly.graph_objects as go
import pytest
from explorer_samples import transfer_examples, transfer_scores
from plotly.offline import get_plotlyjs

from polyprobe import InputError, views
from polyprobe.drawing.printing import for_print
from polyprobe.report._blocks import split_into_blocks

ROOT = Path(__file__).parents[2]
BLOCKS = [
    block for path in sorted(ROOT.glob("notebooks/*.ipynb")) for block in split_into_blocks(nbformat.read(path, 4))
]
FIGURES = {block.title: block.figure for block in BLOCKS if block.figure and block.title and block.title != "Not shown"}
TABLES = [block.table for block in BLOCKS if block.table]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
# Pairs of level or upright texts that overlap, and texts that reach outside the figure.
FAULTS = """async ({data, layout}) => {
    const plot = document.body.appendChild(document.createElement("div"));
    await Plotly.newPlot(plot, data, layout, {staticPlot: true});
    const frame = plot.querySelector("svg").getBoundingClientRect();
    const isTilted = text => /rotate\\((?!0,|-?90,|-?90\\))/.test(text.getAttribute("transform") ?? "");
    const texts = [...plot.querySelectorAll("text")].filter(text => text.textContent.trim() && !isTilted(text));
    const boxes = texts.map(text => text.getBoundingClientRect());
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    const faults = [];
    boxes.forEach((a, i) => {
        const beyond = Math.max(frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
        if (a.width && beyond > 3) faults.push(`outside: ${texts[i].textContent}`);
        boxes.slice(0, i).forEach((b, j) => {
            if (shared(a, b, "left", "right") > 3 && shared(a, b, "top", "bottom") > 3)
                faults.push(`${texts[i].textContent} / ${texts[j].textContent}`);
        });
    });
    Plotly.purge(plot);
    plot.remove();
    return faults.slice(0, 3);
}"""


@pytest.fixture
def faults_of(page):
    page.add_script_tag(content=get_plotlyjs())
    return lambda figure: page.evaluate(FAULTS, json.loads(go.Figure(figure).to_json()))


def figure_titled(start):
    figure = next(figure for title, figure in FIGURES.items() if title.startswith(start))
    return go.Figure(figure["data"], figure["layout"])


def test_no_labels_overlap_on_the_screen_or_in_print(faults_of):
    faults = {}
    too_large = []
    for title in FIGURES:
        figure = figure_titled(title)
        faults[title, "screen"] = faults_of(figure)
        try:
            spec, _ = for_print(figure, "column")
        except InputError:
            too_large.append(title)
            spec, _ = for_print(figure, "page")
        faults[title, "print"] = faults_of(spec)
    assert {key: found for key, found in faults.items() if found} == {}
    assert 0 < len(too_large) < len(FIGURES) / 4


def test_long_names_many_labels_and_a_long_sentence_are_all_shown(faults_of):
    names = {letter: f"some-laboratory/a-very-long-multilingual-model-{letter}-cased" for letter in "ABCD"}
    transfer = pd.concat([transfer_scores(), transfer_scores().replace({"A": "C", "B": "D"})]).replace({"model": names})
    scores = transfer.query("fitted_on == scored_on").rename(
        columns={"scored_on": "language", "own_baseline": "baseline"}
    )
    by_layer = views.words_by_layer(scores.assign(best=True, untrained=0.4), "One layer", "Made up.")
    assert faults_of(views.transfer_matrices(transfer, "Four models", "Made up.")) == faults_of(by_layer) == []
    assert (by_layer.data[2].x, by_layer.data[2].y) == (
        (3, 3),
        pytest.approx(100 * scores[["low", "high"]].iloc[0], abs=0.01),
    )

    labels = [f"relation:{number}" for number in range(40)]
    sentence = " ".join(f"word{number}" for number in range(70))
    examples = transfer_examples("A", "upos", "en", "en")[:40].assign(label=labels, predicted=labels, sentence=sentence)
    explorer = views.transfer_explorer(transfer, lambda *_: examples)
    explorer._click_cell(1, 0, 0)
    figure = explorer.figure
    assert faults_of(figure) == []
    assert min(figure.layout.xaxis2.nticks, figure.layout.yaxis2.nticks) > 40
    assert re.sub("<.*?>", "", figure.layout.annotations[-1].text) == sentence


def test_print_has_no_title_and_no_two_series_that_differ_by_colour_alone():
    scores = pd.DataFrame({"model": [*"AAABBB"], "layer": [0, 6, 12, 0, 6, 12], "accuracy": 0.7, "majority": 0.5})
    figure = views.probing_by_layer(scores, "Tense & <b>", "Made-up numbers.", depths={"A": 12, "B": 24})
    figure.add_scatter(x=[0], y=[None], name="nothing").add_scatter(x=[0], y=[1], name="hidden", visible="legendonly")
    spec, caption = for_print(figure, "column")
    listed = [trace for trace in spec["data"] if trace.get("showlegend", True)]
    assert [(trace["name"], trace["x"]) for trace in listed[:2]] == [("A", [0, 0.5, 1]), ("B", [0, 0.25, 0.5])]
    assert [trace.get("marker", {}).get("symbol") for trace in listed] == ["circle", "square", None]
    assert ("title" in spec["layout"], spec["layout"]["annotations"]) == (False, [])
    assert re.fullmatch(r"Tense & <b>\. Layer 0 is .* Made-up numbers\.", caption)
    with pytest.raises(InputError, match="give 'B' its number of layers, which is at least 12"):
        views.probing_by_layer(scores, "", "", depths={"A": 12, "B": 6})


def typeset(body, options=""):
    """The complaints of LaTeX, in the working directory."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
    Path("paper.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\n\\end{{document}}", "utf-8")
    log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True).stdout
    assert Path("paper.pdf").exists()
    return re.findall("^(?:!|Overfull|.*Float too large|.*multiply).*", log.decode(errors="replace"), re.MULTILINE)


@needs_latex
@pytest.mark.parametrize("options", ["", "twocolumn"])
def test_every_table_fits(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hard = pd.DataFrame({"ığüşöç_İ": ["50% of a_b & #1", "[x] $5 {y} ~z^ \\ < > |", "W" * 90]})
    tables = [views.table(hard, "Işık (%)", "A_source"), *TABLES]
    for path in ROOT.glob("reports/*/csv/*.csv"):
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        tables.append(
            views.table(pd.DataFrame(rows, columns=header).drop(columns="provenance"), path.stem, rows[0][-1])
        )
    assert len(tables) > 80
    body = "\\clearpage\n".join(table.to_latex(f"number {number}") for number, table in enumerate(tables))
    assert typeset(body, options) == []


@needs_latex
def test_a_paper_of_two_columns_takes_figures_and_tables_unedited(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = []
    widths = {"The structural probe by layer": "column", "Figure 2. A head": "page", "Figure 8": "column"}
    for number, (title, width) in enumerate(widths.items()):
        views.save(figure_titled(title), f"figures/{number}.pdf", width=width)
        parts.append(rf"\input{{figures/{number}.caption.tex}}")
    for title in ("Accuracy on the translated data, with", "The layer that dev chose", "Table 3. Quality"):
        parts.append(next(table for table in TABLES if table.title.startswith(title)).to_latex())
    assert typeset(("Some words of the text. " * 60).join(parts), "twocolumn") == []

    pdf = Path("figures/0.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[0 0 ([\d.]+)", pdf)[1]) == pytest.approx(7.7 / 2.54 * 72, abs=2)
    assert pdf.count(b"/FontFile") == pdf.count(b"/Type /FontDescriptor") > 0
