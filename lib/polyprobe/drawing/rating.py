"""A form for rating translations, which saves each answer as soon as it is given."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from polyprobe.drawing.explorers.controls import menu, row, set_visible
from polyprobe.drawing.explorers.live_box import LiveBox
from polyprobe.drawing.labels import escape_for_widget
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike, as_path
from polyprobe.nli.rating_folder import answers_journal, read_histories, read_plan_for_form
from polyprobe.nli.rating_history import INSTANT, PARTS, Value, standing_values
from polyprobe.nli.rating_instructions import CHOICES, INSTRUCTIONS, SCORES

Item = dict[Any, Any]  # a row of the rating plan: a premise alone, or a pair of a premise and a hypothesis
_MENU_CHARACTERS = 60  # of each item


def rating_widget(folder: PathLike, rater: int) -> widgets.VBox:
    """Make the form in which one rater judges translations, in JupyterLab.

    The form shows one item at a time: the English, and below it the translation in bold. It has buttons for a score
    from 1 to 5 and, if the item is a pair, for its label. Each click is saved in the folder at once, where
    `nli.read_ratings` finds it. A button shows as chosen only once it is saved. The form opens at the first item
    that lacks an answer, and a menu goes to any other. It shows the answers of the rater's sheets too, and a click
    corrects them. Instructions stand below the buttons.

    Args:
        folder: A folder that `nli.export_sheets` wrote. On the rater's own machine, it is any folder with that rater's
            sheet in it. The rater then sends back the `rater-N.jsonl` that appears there, for `nli.merge_ratings`.
        rater: The rater's number, from 1.

    Returns:
        The widget. Show it as the value of a cell.

    Raises:
        InputError: If the folder holds neither a plan nor the rater's sheet, or the plan has no such rater.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli, views
        >>> english = pd.DataFrame(
        ...     {
        ...         "premise": "A dog runs.",
        ...         "hypothesis": ["It runs.", "It plays.", "It sleeps."],
        ...         "label": ["entailment", "neutral", "contradiction"],
        ...     }
        ... )
        >>> german = english.assign(premise="Ein Hund rennt.", hypothesis=["Er läuft.", "Er spielt.", "Er schläft."])
        >>> items = nli.sample_sets(english, german, sets=1, fold="dev")
        >>> sheets = nli.export_sheets(nli.assign_raters(items, raters=1, per_set=1), "ratings")
        >>> text, score, label, buttons = views.rating_widget("ratings", rater=1).children
        >>> score.value = 4  # what a click on the 4 does
        >>> nli.read_ratings("ratings").score.dropna().astype(int).tolist()
        [4]
    """
    return RatingForm(as_path(folder), rater).box


class RatingForm:
    """The widgets of `rating_widget`, and what they do. `box` holds them all."""

    def __init__(self, folder: Path, rater: int) -> None:
        plan = read_plan_for_form(folder, rater)
        if rater not in set(plan.rater):
            raise InputError(f"There is no rater {rater!r}. Choose a number from 1 to {plan.rater.max()}.")
        items = plan[plan.rater == rater]
        self._rater = rater
        self._journal = answers_journal(folder, rater)
        self._items: list[Item] = items.assign(is_pair=items.gold.notna()).to_dict("records")
        history = read_histories(folder, plan, Counter(), only_rater=rater)[rater]
        # One value for a question that is answered, and several for one that the rater must settle.
        self._values = {question: standing_values(answers) for question, answers in history.items()}
        self._last_time = max((answer.latest for answers in history.values() for answer in answers), default=0.0)
        unanswered = [position for position, item in enumerate(self._items) if not self._is_answered(item)]
        self._position = min(unanswered, default=0)  # of the item that is shown
        self._is_filling_in = False

        self.text = widgets.HTML()
        self.score = widgets.ToggleButtons(
            options=SCORES, value=None, description="Quality (5 is best)", style={"button_width": "3em"}
        )
        self.label = widgets.ToggleButtons(options=CHOICES, value=None, description="Label of the translated pair")
        self.back = widgets.Button(description="Back")
        self.next = widgets.Button(description="Next")
        self.status = widgets.Label()
        self.item_menu = menu(
            "Go to", [_menu_entry(number, item) for number, item in enumerate(self._items, 1)], "22em"
        )
        instructions = widgets.HTML(_instructions_html(), layout={"width": "100%"})
        buttons = row(self.back, self.next, self.status, self.item_menu, instructions)
        self.box = LiveBox("form", [self.text, self.score, self.label, buttons])

        for choices in (self.score, self.label):
            choices.style.description_width = "initial"
        self.score.observe(lambda change: self._save_answer("score", change.new), "value")
        self.label.observe(lambda change: self._save_answer("label", change.new), "value")
        self.back.on_click(lambda _: self._show_item(self._position - 1))
        self.next.on_click(lambda _: self._show_item(self._position + 1))
        self.item_menu.observe(lambda change: self._show_item(change.new), "index")
        self._show_item(self._position)

    def _answer(self, item: Item, part: str) -> Value | None:
        values = self._values.get((item["item"], part), [])
        return values[0] if len(values) == 1 else None

    def _is_answered(self, item: Item) -> bool:
        parts = PARTS if item["is_pair"] else ["score"]
        return all(self._answer(item, part) is not None for part in parts)

    def _show_item(self, position: int) -> None:
        self._position = min(max(position, 0), len(self._items) - 1)  # a second click may come before Next is disabled
        item = self._items[self._position]
        self.text.value = _question_html(item) + self._doubts_html(item)
        self._is_filling_in = True  # setting the buttons to the saved answer must not save it again
        self.score.value = self._answer(item, "score")
        self.label.value = self._answer(item, "label")
        self._is_filling_in = False
        _mark_as_saved(self.score)
        _mark_as_saved(self.label)
        self.item_menu.index = self._position
        set_visible(self.label, item["is_pair"])
        self.back.disabled = self._position == 0
        self.next.disabled = self._position == len(self._items) - 1
        answered = sum(map(self._is_answered, self._items))
        self.status.value = (
            f"Rater {self._rater}: item {self._position + 1} of {len(self._items)}; {answered} answered and saved"
        )

    def _doubts_html(self, item: Item) -> str:
        doubts = ""
        for part in PARTS:
            values = self._values.get((item["item"], part), [])
            if len(values) > 1:
                doubts += f"<p><b>You gave the {part}s {' and '.join(map(str, values))}. Which do you mean?</b></p>"
        return doubts

    def _save_answer(self, part: str, value: Value) -> None:
        """Save only the part that was clicked, with the answers that it replaces."""
        if self._is_filling_in:
            return
        item_id = self._items[self._position]["item"]
        self._last_time = max(time.time(), self._last_time + INSTANT)
        record: dict[str, Any] = {"item": item_id, "score": None, "label": None}
        record |= {part: value, "time": self._last_time, "replaces": self._values.get((item_id, part), [])}
        try:
            self._journal.append([record])
        except OSError as error:
            # JupyterLab hides an error in a callback, so the form shows it, and goes back to the saved answer.
            self._show_item(self._position)
            self.status.value = f"NOT SAVED: {error}"
            return
        self._values[item_id, part] = [value]
        self._show_item(self._position)


def _menu_entry(number: int, item: Item) -> str:
    return f"{number}. {item['hypothesis_en' if item['is_pair'] else 'premise_en'][:_MENU_CHARACTERS]}"


def _mark_as_saved(choices: widgets.ToggleButtons) -> None:
    """Only this class makes a button look chosen, by a rule in explorer.css."""
    for index in range(len(choices.options)):
        mark = choices.add_class if index == choices.index else choices.remove_class
        mark(f"polyprobe-saved-{index + 1}")


def _instructions_html() -> str:
    lines = "<br>".join(map(escape_for_widget, INSTRUCTIONS))
    return f'<details open style="line-height:1.5"><summary>Instructions</summary>{lines}</details>'


def _question_html(item: Item) -> str:
    """What to do, and a table of the item's sentences, each in English and in translation."""
    rows = _sentence_row(item, "premise")
    instruction = "Rate the translation of the premise."
    if item["is_pair"]:
        rows += _sentence_row(item, "hypothesis")
        instruction = "Rate the translation of the hypothesis, then label the pair."
    return f"<p>{instruction}</p><table>{rows}</table>"


def _sentence_row(item: Item, part: str) -> str:
    english = escape_for_widget(item[f"{part}_en"])
    translation = escape_for_widget(item[part])
    return f"<tr><th align=left>{part.capitalize()}&emsp;</th><td>{english}<br><b>{translation}</b></td></tr>"
