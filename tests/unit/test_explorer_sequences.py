"""After any actions, an explorer shows what a fresh one with the same controls would."""

import json
from functools import partial
from random import Random

import hub_models
import ipywidgets as widgets
import pytest
from explorer_samples import predictions, transfer_examples, transfer_scores

from polyprobe import NotAvailable, data, encoders, probes, views
from polyprobe.drawing.explorers.plot import Plot
from polyprobe.encoders.translators import TranslatorEncoder

TEXTS = ["", " ", "The dogs bark.", "a cat", "Köpekler havlıyor.", "Swallows return in April.", "a " * 70]


def parser(words):
    if len(words) > 9:
        raise NotAvailable("too long for me")
    return data.Sentence(words, ["X"] * len(words), list(range(len(words))))


@pytest.fixture(scope="module")
def makers(new_translator, toy_text, tmp_path_factory):
    translators = {kind: TranslatorEncoder(new_translator(kind)) for kind in ("transformer", "bridge")}
    berts = {
        family: encoders.load(hub_models.build(family, tmp_path_factory.mktemp(family), toy_text)[0])
        for family in ("bert", "xlm-roberta")
    }
    trees = data.examples()
    fit = partial(probes.tree_probe, translators["transformer"], trees[:3], trees[:3], rank=2, max_epochs=1)
    treebanks = {"first": trees[:2], "second": trees[1:4]}
    return {
        "attention": partial(views.attention_explorer, translators | {"bert": berts["bert"]}, treebanks, parser=parser),
        "decoder": partial(views.decoder_explorer, translators, "a cat"),
        "pair": partial(views.pair_explorer, berts),
        "tree": partial(views.tree_explorer, {"low": fit([0, 1]), "high": fit([1, 2])}, treebanks, parser=parser),
        "confusion": partial(views.confusion_explorer, predictions()),
        "transfer": partial(views.transfer_explorer, transfer_scores(), transfer_examples),
    }


def parts(widget, visible_only=True):
    if visible_only and widget.layout.display == "none":
        return []
    return [widget, *(part for child in getattr(widget, "children", []) for part in parts(child, visible_only))]


def is_control(widget):
    kinds = widgets.Dropdown | widgets.ToggleButtons | widgets.Checkbox | widgets.FloatSlider | widgets.Text
    return isinstance(widget, kinds) and widget.description != "Save as"


def screen(explorer):
    """All that the reader sees: each control's value, each text, and each figure as the browser gets it."""
    shown = []
    for part in parts(explorer.widget):
        if isinstance(part, Plot):
            shown.append((json.loads(part.figure), part.busy))
        else:
            shown.append((getattr(part, "value", None), getattr(part, "disabled", None)))
    return shown


def act(explorer, random):
    """Do one thing that a reader could."""
    visible = parts(explorer.widget)
    buttons = [part for part in visible if isinstance(part, widgets.Button) and part.description != "Save"]
    match random.choice(
        [*filter(is_control, visible), *buttons, *[part for part in visible if isinstance(part, Plot)] * 2]
    ):
        case widgets.Text() as box:
            box.value = random.choice(TEXTS)
        case widgets.Checkbox() as box:
            box.value = not box.value
        case widgets.FloatSlider() as slider:
            slider.value = random.choice([0.0, 0.1, 0.3])
        case widgets.Button() as button:
            button.click()
        case Plot() as plot:
            maps = [
                (place, trace) for place, trace in enumerate(plot.shown_spec()["data"]) if trace["type"] == "heatmap"
            ]
            if maps:
                place, trace = random.choice(maps)
                cell = [random.randrange(len(trace["y"])), random.randrange(len(trace["x"]))]
                plot._receive(plot, {"trace": place, "cell": cell}, [])
        case menu if menu.options:
            menu.index = random.randrange(len(menu.options))


def with_same_controls(make, explorer):
    fresh = make()
    pairs = list(zip(parts(explorer.widget, False), parts(fresh.widget, False), strict=True))
    visible = parts(explorer.widget)
    for _ in range(3):  # one control may list or clear the choices of another
        for used, new in pairs:
            if is_control(used) and used in visible and new.value != used.value:
                if not isinstance(used, widgets.Dropdown):
                    new.value = used.value
                elif used.value is None or used.options == new.options:
                    new.index = used.index
    return fresh


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", ["attention", "decoder", "pair", "tree", "confusion", "transfer"])
def test_random_actions(kind, seed, makers):
    random = Random(seed)
    explorer = makers[kind]()
    figures = set()
    for step in range(20):
        act(explorer, random)
        assert "Error: " not in explorer._message.value
        shown = screen(explorer)
        fresh = screen(with_same_controls(makers[kind], explorer))
        if explorer.figure.layout.title.text == "Not shown":  # A failed drawing does not list the menus anew.
            shown, fresh = ([part for part in parts if isinstance(part[0], dict)] for parts in (shown, fresh))
        assert shown == fresh, step
        figures.add(explorer.figure.to_json())
    assert len(figures) > 3


def test_a_chosen_cell_is_marked_while_it_applies(makers):
    explorer = makers["confusion"]()
    explorer._plot._receive(None, {"trace": 0, "cell": [1, 0]}, [])
    explorer._cell._next_button.click()
    assert "page 2 of" in explorer._message.value
    explorer._run_menu.index = 1
    assert "of Gen taken as Acc; page 1 of" in explorer._message.value
    assert explorer.figure.layout.shapes[0].path == "M-0.5,0.5H0.5V1.5H-0.5Z"
    explorer._filter_menus["task"].index = 1  # It has labels of the same names.
    assert (explorer._examples.value, explorer.figure.layout.shapes) == ("", ())


def test_a_caption_follows_the_model_and_the_sentence(makers):
    explorer = makers["attention"](source={"transformer": "Made by A.", "bridge": "Made by B."})

    def caption():
        return explorer.figure.layout.annotations[0].text.replace("<br>", " ")

    assert caption().startswith("Tree: first, sentence ")
    explorer._sides[0].model_menu.value = "bridge"
    explorer._picker.text.value = "The dogs bark."
    assert caption().startswith("Tree: a parser. Typed text, read as en.")
    assert caption().endswith("judged. Made by B.")


def test_typed_text_is_split_and_parsed_in_its_own_language(makers):
    text = "Ali'nin kedisi uyuyor."
    explorer = makers["tree"](text=text)
    assert explorer.figure.layout.xaxis.categoryarray == ("Ali'nin", "kedisi", "uyuyor", ".")
    assert explorer._message.value.startswith("No tree: this looks like the language tr, and there is a parser only")
    assert "read as tr" in makers["tree"](text=text, parser={"tr": parser})._message.value
    explorer._picker._language_menu.value = "en"
    assert "read as en" in explorer._message.value


def test_the_words_of_an_arabic_tree_run_from_the_right(makers):
    start, end = makers["tree"](text="القطة نائمة").figure.layout.xaxis.range
    assert start > end


def test_an_explorer_opens_at_the_first_model_that_it_can_show(makers):
    translator, bert = makers["decoder"].args[0]["transformer"], makers["pair"].args[0]["bert"]
    assert views.decoder_explorer({"bert": bert, "ours": translator}, "a cat").figure.layout.title.text[:5] == "ours:"
    assert views.pair_explorer({"ours": translator, "bert": bert}).figure.layout.title.text[:5] == "bert:"
    with pytest.raises(NotAvailable):
        views.decoder_explorer({"one": bert, "two": bert})


def test_a_decomposed_accent_gives_the_same_picture_and_a_note(makers):
    explorer = makers["pair"]()
    figures = []
    for premise in ("a caf\u00e9", "a cafe\u0301"):
        explorer._premise_box.value = premise
        figures.append(explorer.figure)
    assert figures[0].data == figures[1].data
    assert ["normalised" in figure.to_json() for figure in figures] == [False, True]
