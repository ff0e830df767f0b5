"""The report and saved figures, opened from disk. The report is built from the committed notebooks' outputs."""

import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from executed import mark_as_run, report_of

from polyprobe import studies, views
from polyprobe.drawing.saving import save_pngs
from polyprobe.report.summary import write_summary

expect = pytest.importorskip("playwright.sync_api").expect
NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
_DRAWN = "plots => plots.map(plot => plot.querySelectorAll('.trace, .hm image, .annotation').length)"


def count_result_figures(path):
    """The figures of a notebook that belong in the index: all but those of its teaching cells."""
    cells = [cell for cell in nbformat.read(path, 4).cells if "teaching" not in cell.metadata.get("tags", [])]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return sum("application/vnd.plotly.v1+json" in output.get("data", {}) for output in outputs)


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a report ğ")
    return report_of(NOTEBOOKS, folder, studies.load())


def check_first_screen(page):
    assert page.locator("p").first.inner_text().startswith("This is a demonstration on generated data.")
    topics = page.locator(".topics")
    for text in ("Are Multilingual Neural", "Jörg Tiedemann", "Data and Representation for", "Christopher Potts"):
        expect(topics).to_contain_text(text)
    assert page.locator(".js-plotly-plot").first.bounding_box()["y"] < 600


def check_fold(verdicts):
    row = verdicts.get_by_role("row").filter(has_text="M39")
    expect(row).to_be_hidden()
    verdicts.locator("summary").click()
    expect(row).to_be_visible()
    expect(verdicts.locator("li")).to_contain_text("generated data gives no verdict. Run a profile on real text")


def test_the_index_leads_with_findings_and_draws_every_figure(page, report):
    page.goto(report.as_uri())
    assert page.locator("h2").all_inner_texts()[:2] == ["Verdicts at this scale", "Findings"]
    check_first_screen(page)
    check_fold(page.locator(".verdicts").first)
    assert page.locator(".findings tr:has(.lines)").count() == len(NOTEBOOKS)
    committed = sum(count_result_figures(path) for path in NOTEBOOKS)
    expect(page.locator(".js-plotly-plot .gtitle")).to_have_count(committed, timeout=60_000)
    assert min(page.locator(".js-plotly-plot").evaluate_all(_DRAWN)) > 1
    numbered = [text for text in page.locator("h3").all_inner_texts() if text.startswith(("Figure", "Table"))]
    first = [f"Figure {number}" for number in range(2, 8)] + ["Table 1"]  # Figure 8 opens the report
    tables = ["Tables 1 and 7", *(f"Table {number}" for number in (2, 3, 4, 5, 6, 8, 9))]
    assert numbered == [*first, "Figure 1", "Figure 2", "Figure 3", *tables]
    assert page.locator("section").count() == page.locator("section:has-text('torch 9.9')").count()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_links_lead_to_files_and_plotly_is_stored_once(page, report):
    page.goto(report.as_uri())
    targets = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert all(
        page.locator(f"[id='{t[1:]}']").count() if t[0] == "#" else (report.parent / t).is_file() for t in set(targets)
    )
    assert sum(target.endswith(".csv") for target in targets) == page.locator("section table").count() > 20
    sizes = {path.name: path.stat().st_size for path in report.parent.rglob("*")}
    assert [name for name, size in sizes.items() if size > 3e6] == ["plotly.min.js"]
    assert sum(sizes.values()) < 25e6


def test_the_head_selector_needs_no_kernel(page, report):
    page.goto(report.with_name("05_self_attention_syntax.html").as_uri())
    figure = page.locator(".js-plotly-plot:has(.updatemenu-header)")
    before = figure.locator(".hm image").get_attribute("href")
    figure.locator(".updatemenu-header").click()
    figure.locator(".updatemenu-dropdown-button").filter(has_text="Layer 2, head 3").click()
    expect(figure.locator(".annotation-text").last).to_have_text("Layer 2, head 3")
    expect(figure.locator(".hm image")).not_to_have_attribute("href", before)


def test_saved_figures(page, tmp_path):
    tokens = ["<b>", "$5 or $6", "Ωμέγα", "ığdır"]
    figure = views.attention(np.eye(4), tokens, tokens, "A <title>", "mine")
    page.goto(views.save(figure, tmp_path / "new" / "head.html").as_uri())
    expect(page.locator(".xtick text")).to_have_text(tokens)
    page.goto(views.save(figure, tmp_path / "head.svg").as_uri())
    expect(page.locator(".xtick text")).to_have_text(tokens)
    assert views.save(figure, tmp_path / "head.pdf").read_bytes().startswith(b"%PDF")
    assert views.save(figure, tmp_path / "head.PNG").read_bytes().startswith(b"\x89PNG")


def test_chinese_has_glyphs_in_an_image_and_a_letter_with_none_gives_a_warning(browser, tmp_path):
    if not shutil.which("fc-list") or not subprocess.run(["fc-list", ":lang=zh"], capture_output=True).stdout:
        pytest.skip("fontconfig lists no Chinese font")
    titles = ["猫", "狗", "\U00016e40"]  # The last is of a script that common fonts lack.
    figures = {tmp_path / f"{place}.png": go.Figure(layout={"title": title}) for place, title in enumerate(titles)}
    with pytest.warns(UserWarning, match="No font here has the letter \U00016e40"):
        save_pngs(figures, scale=1)
    assert len({path.read_bytes() for path in figures}) == 3  # Boxes would all look alike.


def test_a_confusion_cell_shows_its_count_and_share(page, tmp_path):
    rows = pd.DataFrame({"label": ["a", "a", "a", "a", "b"], "predicted": ["a", "a", "a", "b", "b"]})
    views.save(views.confusion(rows, "Five rows", ""), tmp_path / "matrix.html")
    page.goto((tmp_path / "matrix.html").as_uri())
    expect(page.locator(".heatmap-label tspan.line")).to_have_text(["3", "75%", "1", "25%", "0", "0%", "1", "100%"])


def test_a_summary_grows_over_runs_links_its_files_and_quotes_no_data(report, tmp_path):
    study = studies.load()
    for numbers in (["07", "08"], ["09"]):  # as if on two machines
        for path in tmp_path.glob("*.ipynb"):
            path.unlink()
        for number in numbers:
            shutil.copy(next(report.parent.glob(f"{number}_*.ipynb")), tmp_path)
        page = write_summary(tmp_path, NOTEBOOKS, study, "polyprobe run").read_text()
    linked = {tmp_path / target for target in re.findall(r"\]\(((?:csv|figures)/.*?)\)", page)}
    assert linked == {*tmp_path.glob("csv/*"), *tmp_path.glob("figures/*")}
    assert len(list(tmp_path.glob("figures/*.png"))) == 4  # Figures 6, 7 and 8, and the effects; no explorer
    assert all(
        text in page for text in ("| M39 |", "Table 2.", "is left out, because it quotes the data", "| corpus |")
    )
    written = "".join(path.read_text() for path in tmp_path.rglob("*") if path.suffix in (".md", ".csv", ".json"))
    assert not any(sentence in written for sentence in studies.example_sets(study).premise_en)


def test_a_summary_names_the_command_of_each_study_and_never_mixes_settings_within_one(report, tmp_path):
    def publish(number, command, *overrides, data=None):
        for path in tmp_path.glob("*.ipynb"):
            path.unlink()
        study = studies.load(data=data, overrides=overrides)
        for path in NOTEBOOKS:
            if path.name.startswith(number):
                mark_as_run(path, tmp_path, study)
        return write_summary(tmp_path, NOTEBOOKS, study, command).read_text()

    publish("01", "first", "corpus.merges=99")
    (tmp_path / "parts" / "preface.md").write_text("These models are *tiny*.")
    page = publish("09", "second", "nli.train=77")
    assert "These models are *tiny*." in page
    assert "first --only 01\nsecond --only 09\n" in page
    first, second = page.split("### Notebooks ")[1:]
    assert "merges 99" in first
    assert "| nli |" not in first
    assert "train 77" in second
    assert "merges" not in second
    page = publish("02", "third", "corpus.merges=98")
    assert "third --only 02\nsecond --only 09\n" in page
    assert "first --only" not in page
    assert "--only" not in publish("none", "other data", data="open-samples")
