"""The explorers in real JupyterLab, with real clicks."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from driving import (
    click_cell,
    jupyter_lab,
    open_notebook,
    plot,
    point_at,
    run_all,
    type_sentence,
    watched_page,
    write_notebook,
)

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=45_000)
ROOT = Path(__file__).parents[2]

SETUP = """
import numpy as np, pandas as pd
from polyprobe import data, encoders, probes, views

class Known(encoders.Encoder):
    '''Head h of layer l puts 0.l on word h, and spreads the rest evenly.'''
    layers, pooling = (1, 2, 3), "mean"

    def stream(self, sentences, layers=None, attention=False):
        for words in sentences:
            n, chosen = len(words), tuple(layers or self.layers)
            peaks = np.tile(np.eye(n)[:4, None], (1, n, 1))
            weights = np.array([(1 - l / 10) / n + peaks * l / 10 for l in chosen])
            states = np.stack([np.random.default_rng(l).normal(size=(n, 6)) for l in chosen])
            yield encoders.Encoded(chosen, states, states.mean(1), words, list(range(n)), weights, words)

pairs = pd.DataFrame({
    "model": ["A"] * 3 + ["B"] * 3, "row": [0, 1, 2] * 2, "genre": ["news", "news", "fiction"] * 2,
    "label": ["neutral", "neutral", "entailment"] * 2, "confidence": [0.61, 0.92, 0.5] * 2,
    "predicted": ["contradiction", "contradiction", "entailment", "neutral", "contradiction", "entailment"],
    "premise_en": ["It is <b>late</b>.", "It costs $5 or $6.", "Yes."] * 2, "hypothesis_en": "No.",
    "premise": ["Işık geç söndü.", "Beş ya da altı dolar.", "Evet."] * 2, "hypothesis": "Hayır.",
})
"""
KEEP_PREVIEW = """plot => new MutationObserver(() => plot.kept ??= plot.querySelector(".preview image")?.href.baseVal)
    .observe(plot, {childList: true, subtree: true})"""
PREVIEW_PIXELS = """async plot => {
    const image = Object.assign(new Image(), {src: plot.kept}), canvas = new OffscreenCanvas(2, 1).getContext("2d");
    await image.decode();
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(0, 0, 2, 1).data];
}"""
CELLS = [
    "views.attention_explorer({'known': Known()})",
    "views.confusion_explorer(pairs, models={'A': Known()})",
    "views.tree_explorer(probes.tree_probe(Known(), data.examples(), data.examples(), rank=3, max_epochs=1))",
]


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_notebook(folder / "explorers.ipynb", SETUP, *CELLS)
    shutil.copy(ROOT / "notebooks" / "00_start_here.ipynb", folder)
    with jupyter_lab(folder, {"HF_HUB_CACHE": str(folder / "no-models")}) as address:
        yield folder, address


@pytest.fixture(scope="module")
def explorers(browser, lab):
    page = watched_page(browser)
    open_notebook(page, lab[1]("explorers.ipynb"))
    run_all(page)
    yield [page.locator(".polyprobe-explorer").nth(number) for number in range(3)]
    assert (page.errors, page.outside) == ([], [])
    page.close()


def test_type_a_sentence_and_click_a_head(explorers):
    explorer, heat = explorers[0], plot(explorers[0], "attention")
    expect(heat.locator(".legendtext").filter(has_text="phrase of the tree")).to_be_visible()
    type_sentence(explorer, "the <b> <unk> costs $5 or $6 , the Ωμέγα ığdır İzmir")
    words = ["the", "<b>", "<unk>", "costs", "$", "5", "or", "$ (2)", "6", ",", "the (2)", "Ωμέγα", "ığdır", "İzmir"]
    expect(heat.locator(".xtick text")).to_have_text(words)
    expect(explorer.locator(".polyprobe-message")).to_have_text("No tree: this explorer was given no parser.")
    expect(heat.locator(".legendtext")).to_have_text(["extracted phrase"])

    click_cell(plot(explorer, "overview"), 1, 2)
    expect(heat.locator(".gtitle")).to_have_text("known: layer 2, head 3")
    point_at(heat, 10, 2)
    expect(heat.locator(".hovertext")).to_have_text("the (2) → <unk>: 0.257")  # 0.2 + 0.8 / 14
    explorer.get_by_role("button", name="sharpened").click()
    explorer.page.wait_for_function("plot => plot.calcdata[0][0].z[0][0] === 0", arg=heat.element_handle())


def test_200_tokens_stay_usable(explorers):
    explorer, heat = explorers[0], plot(explorers[0], "attention")
    explorer.get_by_role("button", name="raw").click()
    type_sentence(explorer, " ".join(f"w{number}" for number in range(200)))
    expect(heat.locator(".ytick text").first).to_have_text(re.compile(r"w\d+"))
    boxes = sorted((tick.bounding_box() for tick in heat.locator(".ytick text").all()), key=lambda box: box["y"])
    assert len(boxes) > 15
    assert all(above["y"] + above["height"] - 2 <= below["y"] for above, below in pairwise(boxes))
    x, y = point_at(heat, 100, 100)
    explorer.page.mouse.down()
    explorer.page.mouse.move(x + 30, y + 30, steps=5)
    explorer.page.mouse.up()
    expect(heat.locator(".xtick text").filter(has_text=re.compile("^w10[3-5]$"))).to_have_count(3)
    heat.evaluate(KEEP_PREVIEW)
    click_cell(plot(explorer, "overview"), 0, 1)
    expect(heat.locator(".gtitle")).to_have_text("known: layer 1, head 2")
    # The first row of the quick picture: the end of the blue scale in the head's column, nearly white elsewhere.
    assert heat.evaluate(PREVIEW_PIXELS) == [238, 245, 252, 255, 8, 48, 107, 255]
    expect(heat.locator(".preview")).to_have_count(0)
    expect(heat.locator(".xtick text").filter(has_text=re.compile("^w10[3-5]$"))).to_have_count(3)


def test_click_a_confusion_cell(explorers):
    explorer, matrix = explorers[1], plot(explorers[1], "confusion")
    expect(matrix.locator(".annotation-text").last).to_have_text("A: 1 of 3 agree (33.3%)")
    click_cell(matrix, 1, 2)
    rows = explorer.locator(".polyprobe-examples tr")
    expect(rows).to_have_count(3)
    expect(rows.nth(1).locator("td")).to_contain_text(["It costs $5 or $6.", "Beş ya da altı", "contradiction (92%)"])
    expect(rows.nth(2).locator("td")).to_contain_text(["It is <b>late</b>.", "Işık geç söndü.", "(61%)"])
    explorer.get_by_label("against").select_option("B")
    explorer.get_by_label("only where they differ").check()
    expect(rows).to_have_count(2)
    expect(explorer.locator(".polyprobe-message")).to_contain_text("Only A is right on 0 examples, and only B on 1.")


def test_step_through_the_probes_layers_and_save(explorers, lab):
    explorer = explorers[2]
    expect(plot(explorer, "tree").locator(".gtitle")).to_contain_text("layer 3")
    explorer.get_by_label("Layer").select_option("1")
    expect(plot(explorer, "tree").locator(".gtitle")).to_contain_text("layer 1")
    expect(plot(explorer, "tree").locator(".hm image")).to_have_count(2)
    explorer.get_by_role("button", name="Save").click()
    expect(explorer).to_contain_text("Saved ")
    assert "layer 1" in (lab[0] / "tree.svg").read_text()
    explorer.get_by_role("button", name="Save").click()
    expect(explorer).to_contain_text("Not saved: tree.svg exists")


def test_the_static_figure_hides_while_the_explorer_is_live(explorers):
    static = explorers[0].page.locator(".jp-RenderedPlotly")
    expect(static).to_have_count(3)
    expect(static.first).to_be_hidden()


def test_the_first_notebook_offline(page, lab):
    open_notebook(page, lab[1]("00_start_here.ipynb"))
    expect(page.locator(".js-plotly-plot .hm image").first).to_be_visible()  # the committed figure, before any run
    run_all(page)
    expect(page.locator(".jp-OutputArea").filter(has_text="Using a tiny BERT in its place")).to_have_count(1)
    explorer = page.locator(".polyprobe-explorer")
    type_sentence(explorer, "The king waits.")
    expect(plot(explorer, "attention").locator(".xtick text")).to_contain_text(["[CLS]", "The", "[SEP]"])
    expect(explorer.locator(".polyprobe-message")).to_contain_text(re.compile("No tree: no parser is|parsed by UDPipe"))
