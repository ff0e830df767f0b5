"""The explorers in real JupyterLab, with real clicks."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path
from random import Random

import nbformat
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
import time
import numpy as np, pandas as pd
from explorer_samples import transfer_examples, transfer_scores
from polyprobe import data, encoders, nli, probes, views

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

def slow_model():
    time.sleep(2)
    return Known()

def parser(words):
    return data.Sentence(words, ["X"] * len(words), list(range(len(words))))

pairs = pd.DataFrame({
    "model": ["A"] * 3 + ["B"] * 3, "row": [0, 1, 2] * 2, "genre": ["news", "news", "fiction"] * 2,
    "label": ["neutral", "neutral", "entailment"] * 2, "confidence": [0.61, 0.92, 0.5] * 2,
    "predicted": ["contradiction", "contradiction", "entailment", "neutral", "contradiction", "entailment"],
    "premise_en": ["It is <b>late</b>.", "It costs $5 or $6.", "Yes."] * 2, "hypothesis_en": "No.",
    "premise": ["Işık geç söndü.", "Beş ya da altı dolar.", "Evet."] * 2, "hypothesis": "Hayır.",
})
nli.export_sheets(nli.assign_raters(nli.sample_sets(*[pd.DataFrame({
    "premise": "It snows.", "hypothesis": ["Cold.", "Late.", "Hot."],
    "label": ["entailment", "neutral", "contradiction"]
})] * 2, sets=1, fold="dev"), raters=1, per_set=1), "ratings")
"""
KEEP_PREVIEW = """plot => new MutationObserver(() => plot.kept ??= plot.querySelector(".preview image")?.href.baseVal)
    .observe(plot, {childList: true, subtree: true})"""
PREVIEW_PIXELS = """async plot => {
    const image = Object.assign(new Image(), {src: plot.kept}), canvas = new OffscreenCanvas(2, 1).getContext("2d");
    await image.decode();
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(0, 0, 2, 1).data];
}"""
RANGES = "plot => JSON.stringify([plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range])"
HIDDEN = (
    "plot => [...plot.data, ...plot.layout.shapes].filter(part => part.visible === 'legendonly').map(part => part.name)"
)
NOTICE = "box => getComputedStyle(box, '::before').content"
CELLS = [
    "views.attention_explorer({'known': Known(), 'slow': slow_model})",
    "views.confusion_explorer(pairs, models={'A': Known()})",
    "probe = probes.tree_probe(Known(), data.examples(), data.examples(), rank=3, max_epochs=1)\n"
    "views.tree_explorer(probe, parser=parser)",
    "views.transfer_explorer(transfer_scores(), transfer_examples)",
]


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_notebook(folder / "explorers.ipynb", SETUP, *CELLS, "views.rating_widget('ratings', 1)")
    for source in [ROOT / "tests/explorer_samples.py", *ROOT.glob("notebooks/*.ipynb")]:
        shutil.copy(source, folder)
    with jupyter_lab(folder, {"HF_HUB_CACHE": str(folder / "no-models")}) as address:
        yield folder, address


@pytest.fixture(scope="module")
def explorers(browser, lab):
    page = watched_page(browser)
    open_notebook(page, lab[1]("explorers.ipynb"))
    run_all(page)
    yield [page.locator(".polyprobe-explorer").nth(number) for number in range(len(CELLS))]
    assert (page.errors, page.outside) == ([], [])
    page.close()


def test_type_a_sentence_and_click_a_head(explorers):
    explorer, heat = explorers[0], plot(explorers[0], "attention")
    expect(heat.locator(".legendtext").filter(has_text="phrase of the tree")).to_be_visible()
    type_sentence(explorer, "the <b> <unk> costs $5 or $6 , the Ωμέγα ığdır İzmir")
    words = ["the", "<b>", "<unk>", "costs", "$", "5", "or", "$ (2)", "6", ",", "the (2)", "Ωμέγα", "ığdır", "İzmir"]
    expect(heat.locator(".xtick text")).to_have_text(words)
    expect(explorer.locator(".polyprobe-message")).to_contain_text("No tree: this explorer was given no parser.")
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


def test_an_input_that_cannot_be_drawn_clears_the_picture_and_the_next_one_draws(explorers):
    explorer = explorers[0]
    heat = plot(explorer, "attention")
    type_sentence(explorer, "")
    expect(heat.locator(".gtitle")).to_have_text("Not shown")
    expect(heat.locator(".hm image")).to_have_count(0)
    expect(plot(explorer, "overview")).to_be_hidden()
    type_sentence(explorer, "Four dogs bark loudly")
    expect(heat.locator(".xtick text")).to_have_text(["Four", "dogs", "bark", "loudly"])
    expect(heat.locator(".hm image")).to_be_visible()
    expect(heat.locator(".annotation-text").first).to_contain_text("Typed text")


def test_every_one_of_60_tokens_has_a_label_of_its_own(explorers):
    heat = plot(explorers[0], "attention")
    type_sentence(explorers[0], " ".join(f"w{number}" for number in range(60)))
    expect(heat.locator(".xtick text")).to_have_count(60)
    expect(heat.locator(".ytick text")).to_have_count(60)


def test_slow_work_shows_and_the_last_choice_is_what_stays(explorers):
    explorer = explorers[0]
    heat = plot(explorer, "attention")
    explorer.get_by_label("Model", exact=True).select_option("slow")
    expect(heat).to_have_css("opacity", "0.25")
    explorer.get_by_label("Model", exact=True).select_option("known")
    explorer.get_by_label("Head", exact=True).first.select_option("4")
    expect(heat.locator(".gtitle")).to_have_text("known: layer 1, head 4")
    expect(heat).to_have_css("opacity", "1")


def toggle(heat, name):
    """Click an entry of the legend, and wait until it has taken effect."""
    entry = heat.locator(".traces").filter(has_text=name)
    was_shown = entry.evaluate("entry => getComputedStyle(entry).opacity") == "1"
    entry.locator(".legendtoggle").click()
    expect(entry).to_have_css("opacity", "0.5" if was_shown else "1")


def zoom_in(heat):
    before = heat.evaluate(RANGES)
    heat.scroll_into_view_if_needed()
    box = heat.locator(".nsewdrag").bounding_box()
    heat.page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.1 * box["height"])
    heat.page.mouse.down()
    heat.page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.8 * box["height"], steps=2)
    heat.page.mouse.up()
    heat.page.wait_for_function(f"([plot, old]) => ({RANGES})(plot) !== old", arg=[heat.element_handle(), before])


def choose_head(explorer, head):
    explorer.get_by_label("Head", exact=True).first.select_option(str(head))
    expect(plot(explorer, "attention").locator(".gtitle")).to_contain_text(f"head {head}")
    expect(explorer.locator(".preview")).to_have_count(0)


def visible_parts(figure):
    marks = [figure.locator(part).count() for part in (".shapelayer path", ".scatterlayer .trace")]
    return figure.locator(".xtick text, .ytick text, .gtitle").all_text_contents(), marks


def press_save(explorer, name):
    explorer.get_by_label("Save as").fill(name)
    explorer.get_by_role("button", name="Save").click()
    expect(explorer).to_contain_text(re.compile(f"Saved .*{name}|Not saved"))


def test_a_saved_file_has_the_zoom_and_lacks_the_overlay_that_was_hidden_last(explorers, lab, page):
    explorer = explorers[0]
    heat = plot(explorer, "attention")
    explorer.get_by_label("number").select_option(index=0)
    expect(heat.locator(".annotation-text").first).to_contain_text("examples, sentence 1.")
    toggle(heat, "word → its head")
    zoom_in(heat)
    choose_head(explorer, 2)
    toggle(heat, "phrase of the tree")

    assert visible_parts(heat)[1] == [1, 1]  # the head's own phrase, and the edges in one direction
    for name in ("zoomed.svg", "zoomed.html"):
        press_save(explorer, name)
        page.goto((lab[0] / name).as_uri())
        expect(page.locator(".gtitle")).to_be_visible()
        assert visible_parts(page) == visible_parts(heat)


def test_random_clicks_zooms_and_saves(explorers, lab):
    """What is hidden and the zoom are kept here by hand, and the screen and each saved file must agree with them."""
    explorer = explorers[0]
    heat = plot(explorer, "attention")
    explorer.get_by_label("number").select_option(index=1)
    expect(heat.locator(".annotation-text").first).to_contain_text("examples, sentence 2.")
    whole = ranges = heat.evaluate(RANGES)
    hidden = set()
    random = Random(1)
    for step, action in enumerate(random.sample(["legend", "head", "head", "zoom", "save"] * 4 + ["reset"], 21)):
        names = heat.locator(".legendtext").all_text_contents()
        if action == "legend":
            toggle(heat, name := random.choice(names))
            hidden ^= {name}
        elif action == "head":
            choose_head(explorer, random.randint(1, 4))
        elif action == "zoom":
            zoom_in(heat)
            ranges = heat.evaluate(RANGES)
        elif action == "reset":
            heat.locator(".nsewdrag").dblclick(force=True)
            ranges = whole
            heat.page.wait_for_function(
                f"([plot, all]) => ({RANGES})(plot) === all", arg=[heat.element_handle(), whole]
            )
        else:
            press_save(explorer, f"step-{step}.html")
            traces, layout = saved_figure(lab[0] / f"step-{step}.html")
            parts = [*traces, *layout["shapes"]]
            assert {part["name"] for part in parts if part.get("visible") == "legendonly"} == hidden & set(names), step
            assert [layout["xaxis"]["range"], layout["yaxis"]["range"]] == json.loads(ranges), step
        names = heat.locator(".legendtext").all_text_contents()
        assert (heat.evaluate(RANGES), set(heat.evaluate(HIDDEN))) == (ranges, hidden & set(names)), step


def saved_figure(path):
    """The traces and the layout, from the last call of plotly in a saved page."""
    arguments = path.read_text().rpartition("Plotly.newPlot(")[2].partition(",")[2].lstrip()
    traces, end = json.JSONDecoder().raw_decode(arguments)
    return traces, json.JSONDecoder().raw_decode(arguments[end:].lstrip(", "))[0]


def test_a_changed_picture_says_so_and_save_warns_and_refuses(explorers, lab):
    explorer = explorers[0]
    heat = plot(explorer, "attention")
    type_sentence(explorer, "The cafe\u0301 sells \U00018b00 here")  # No usual font has the Khitan letter.
    explorer.get_by_role("button", name="sharpened").click()
    press_save(explorer, "boxes.svg")
    saved = (lab[0] / "boxes.svg").read_text()
    says = {fact: fact in saved for fact in ("sharpened", "normalised")}
    says["font"] = "No font here has the letter" in explorer.inner_text()
    type_sentence(explorer, "")
    expect(heat.locator(".gtitle")).to_have_text("Not shown")
    press_save(explorer, "notice.html")
    says["refused"] = not (lab[0] / "notice.html").exists()
    assert says == dict.fromkeys(says, True)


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
    expect(matrix.locator(".shapelayer path")).to_have_count(2)  # the cell's outline, in black on white
    explorer.get_by_label("Genre").select_option("fiction")  # It has no example in that cell.
    expect(rows).to_have_count(0)
    expect(matrix.locator(".shapelayer path")).to_have_count(0)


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


def test_turkish_gets_no_english_tree(explorers):
    explorer = explorers[2]
    tree = plot(explorer, "tree")
    type_sentence(explorer, "The king waits here.")
    expect(tree.locator(".gtitle")).to_contain_text("of 5 heads right")
    type_sentence(explorer, "Ali'nin kedisi uyuyor.")
    expect(tree.locator(".xtick text")).to_have_text(["Ali'nin", "kedisi", "uyuyor", "."])
    expect(explorer.locator(".polyprobe-message")).to_contain_text("No tree: this looks like the language tr")
    expect(tree.locator(".gtitle")).not_to_contain_text("heads right")


def left_edges(line):
    """Where the first letter of a line, the marked word and the last letter begin on the screen."""
    return line.evaluate(
        """text => [
            text.getExtentOfChar(1).x,
            text.querySelector("tspan").getExtentOfChar(0).x,
            text.getExtentOfChar(text.getNumberOfChars() - 4).x,
        ]"""
    )


def test_from_a_transfer_cell_to_arabic_and_chinese_sentences(explorers, lab, page):
    explorer = explorers[3]
    figure = plot(explorer, "transfer")
    click_cell(figure, 2, 1)
    expect(figure.locator(".gtitle")).to_have_text("A, upos: fitted on zh, scored on ar")
    click_cell(figure, 0, 1, trace=1)
    line = figure.locator(".annotation-text").last
    expect(line.locator("tspan").first).to_have_text("القطة")
    first, word, last = left_edges(line)
    assert first > word > last
    explorer.get_by_role("button", name="Save").click()
    expect(explorer).to_contain_text("Saved ")
    page.goto((lab[0] / "transfer.svg").as_uri())
    assert left_edges(page.locator(".annotation-text").last) == pytest.approx([first, word, last], abs=1)

    click_cell(figure, 2, 2)
    expect(line).to_have_text("小猫在家里睡觉")
    expect(line.locator("tspan").first).to_have_text("在")


def test_the_keyboard_alone_reaches_the_sentences(explorers):
    explorer = explorers[3]
    keyboard = explorer.page.keyboard
    explorer.get_by_label("Model").focus()
    for key in ("Tab", "ArrowDown"):
        keyboard.press(key)
    expect(plot(explorer, "transfer").locator(".gtitle")).to_contain_text("A, Case")
    for key in ("Tab", "Tab", "Tab", "ArrowDown", "Tab", "ArrowDown"):
        keyboard.press(key)
    expect(plot(explorer, "transfer")).to_contain_text("examples of Acc taken as Acc")


def test_in_a_window_of_800_pixels_the_figures_fit_and_take_clicks(explorers):
    page = explorers[3].page
    page.set_viewport_size({"width": 800, "height": 1300})
    figure = plot(explorers[3], "transfer")
    page.wait_for_function("plot => plot.getBoundingClientRect().right < 800", arg=figure.element_handle())
    click_cell(figure, 1, 0)
    expect(figure.locator(".gtitle")).to_have_text("A, Case: fitted on ar, scored on en")
    page.set_viewport_size({"width": 1400, "height": 1300})


def test_the_static_figure_hides_while_the_explorer_is_live(explorers):
    static = explorers[0].page.locator(".jp-RenderedPlotly")
    expect(static).to_have_count(len(CELLS))
    expect(static.first).to_be_hidden()


def test_a_score_shows_as_chosen_only_once_it_is_on_disk(explorers, lab):
    page = explorers[0].page
    form = page.locator(".polyprobe-form")
    three, four = (form.get_by_role("button", name=score, exact=True) for score in "34")
    plain = three.evaluate("button => getComputedStyle(button).backgroundColor")
    wait = "import os\nwhile not os.path.exists('go'): time.sleep(0.05)"
    page.evaluate("code => {jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code})}", wait)
    four.click()
    page.mouse.move(0, 0)
    while_busy = four.evaluate("button => getComputedStyle(button).backgroundColor")
    (lab[0] / "go").touch()
    assert while_busy == plain
    expect(four).not_to_have_css("background-color", plain)
    assert '"score": 4' in (lab[0] / "ratings/rater-1.jsonl").read_text()
    form.get_by_label("Go to").select_option(index=3)
    expect(form).to_contain_text("item 4 of 4")
    expect(four).to_have_css("background-color", plain)


def test_after_a_reload_it_works_and_after_a_restart_it_says_that_it_is_saved(explorers):
    explorer = explorers[2]
    page = explorer.page
    page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    open_notebook(page, page.url.partition("?")[0])
    explorer.get_by_label("Layer").select_option("2")
    expect(plot(explorer, "tree").locator(".gtitle")).to_contain_text("layer 2")

    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(explorer.get_by_label("Layer")).to_be_hidden()
    assert "A saved picture" in explorer.evaluate(NOTICE)

    open_notebook(page, page.url.partition("?")[0])
    expect(page.locator(".jp-RenderedPlotly").first).to_be_visible()
    expect(page.locator(".jp-RenderedPlotly").first).to_contain_text("A saved picture.")
    # These two are JupyterLab's own complaints about the restart. More may come for as long as the notebook is open.
    page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if not re.search("model not found|debugger state", error)]


def run_first_cells_and_explorer(page, lab, name, *more_cells):
    folder, address = lab
    code = [cell.source for cell in nbformat.read(folder / name, 4).cells if cell.cell_type == "code"]
    write_notebook(folder / f"short-{name}", *code[:2], *(cell for cell in code if "_explorer(" in cell), *more_cells)
    open_notebook(page, address(f"short-{name}"))
    run_all(page)


def test_notebook_15s_explorer_runs_straight_after_the_first_cells_and_ends_with_its_kernel(page, lab):
    run_first_cells_and_explorer(page, lab, "15_across_languages.ipynb", "views.rating_widget('ratings', 1)")
    figure = plot(page, "transfer")
    click_cell(figure, 1, 2)
    expect(figure.locator(".gtitle")).to_have_text("tiny-En, upos: fitted on de, scored on fi")
    page.get_by_label("List the examples of").select_option("NOUN")
    page.get_by_label("taken as").select_option("NOUN")
    expect(figure).to_contain_text("examples of NOUN taken as NOUN")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(page.get_by_label("taken as")).to_be_hidden()
    expect(page.get_by_role("button", name="4", exact=True)).to_be_hidden()
    for box in (".polyprobe-explorer", ".polyprobe-form"):
        assert "and then this cell" in page.locator(box).evaluate(NOTICE)


def test_in_a_notebook_that_is_not_trusted_a_widget_says_which_cell_to_run(explorers, page, lab):
    """A notebook is not trusted after a reload if some of its outputs came with it."""
    saved = nbformat.read(lab[0] / "explorers.ipynb", 4)
    saved.cells[0].source += "# This breaks the signature."
    nbformat.write(saved, lab[0] / "untrusted.ipynb")
    page.goto(lab[1]("untrusted.ipynb"))
    outputs = page.locator(".jp-RenderedText")
    expect(outputs).to_contain_text(["and then this cell"] * (len(CELLS) + 1))


def test_flip_a_subject_and_silence_a_head_in_notebook_16(page, lab):
    run_first_cells_and_explorer(page, lab, "16_what_the_model_uses.ipynb")
    figure = plot(page, "use")
    for label, text in {"Good": "The dogs greet the king.", "Bad": "The dogs greets the king."}.items():
        page.get_by_label(label, exact=True).fill(text)
        page.get_by_label(label, exact=True).press("Enter")
    expect(figure.locator(".x4tick text")).to_have_text(["The", "dogs", "greets", "the", "king", "."])

    click_cell(figure, 0, 1)
    expect(figure).to_contain_text("Plur/Sing is flipped at “dogs” in layer 0.")
    unedited, flipped, _ = map(float, re.findall(r"[+-]\d+\.\d+", figure.locator(".gtitle").text_content()))
    assert flipped != unedited
    click_cell(figure, 1, 2, trace=1)
    expect(figure).to_contain_text("Head 3 of layer 2 is silenced.")
    expect(figure.locator(".legendtext")).to_have_text(["unedited", "edited"])

    page.get_by_label("Bad", exact=True).fill("The dogs greet the king.")
    page.get_by_label("Bad", exact=True).press("Enter")
    expect(figure.locator(".gtitle")).to_have_text("Not shown")


def test_the_first_notebook_offline(page, lab):
    open_notebook(page, lab[1]("00_start_here.ipynb"))
    expect(page.locator(".js-plotly-plot .hm image").first).to_be_visible()  # the committed figure, before any run
    run_all(page)
    expect(page.locator(".jp-OutputArea").filter(has_text="Using a tiny BERT in its place")).to_have_count(1)
    explorer = page.locator(".polyprobe-explorer")
    type_sentence(explorer, "The king waits.")
    expect(plot(explorer, "attention").locator(".xtick text")).to_contain_text(["[CLS]", "The", "[SEP]"])
    expect(explorer.locator(".polyprobe-message")).to_contain_text(re.compile("No tree: no parser is|parsed by UDPipe"))
