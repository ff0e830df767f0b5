"""The two ways to give translators with different numbers of targets "the same" amount of training.

At equal updates, a model with k targets sees each language 1/k as often as a model with one. At equal epochs, it sees
each language as often, and so gets k times the updates.
"""

from polyprobe.nmt.settings import TranslationRecipe

EQUAL_UPDATES = "equal updates"
EQUAL_EPOCHS = "equal epochs"


def budget_of(recipe: TranslationRecipe) -> str:
    return EQUAL_EPOCHS if recipe.updates is None else EQUAL_UPDATES


def other_budget(budget: str) -> str:
    return EQUAL_EPOCHS if budget == EQUAL_UPDATES else EQUAL_UPDATES


def on_other_budget(recipe: TranslationRecipe, targets: int) -> TranslationRecipe:
    """The recipe that gives a model with this many targets the other of the two budgets."""
    if recipe.updates:
        return recipe.model_copy(update={"updates": recipe.updates * targets})
    return recipe.model_copy(update={"epochs": (recipe.epochs or 0) / targets})
