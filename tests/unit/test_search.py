import pytest
import torch

from polyprobe import InputError, nmt
from polyprobe.nmt.search import _top_k, beam_search
from polyprobe.nmt.vocabulary import END, Vocabulary

VOCABULARY = Vocabulary("abc", ["de", "it"])
DE, IT, A, B, C = range(3, 8)


class Bigrams:
    """A model whose next token depends only on its last, by a table of chances."""

    def __init__(self, chances):
        self.table = torch.full((8, 8), 1e-9)
        for (last, following), chance in chances.items():
            self.table[last, following] = chance

    def start(self, source, language):
        return [source]

    def step(self, tokens, state, language):
        return tokens, state

    def reorder(self, state, parents, sentences):
        return state

    def logits(self, tokens, language):
        return self.table[tokens].log()


def search(chances, beam, language="de", length_penalty=0.0):
    return beam_search(Bigrams(chances), torch.tensor([[5]]), VOCABULARY, language, beam, length_penalty)[0]


# "a" has 0.6 x 0.4 = 0.24, "a c" 0.6 x 0.6 x 0.9 = 0.324, and "b" 0.4 x 1 = 0.4.
CHANCES = {(DE, A): 0.6, (DE, B): 0.4, (A, END): 0.4, (A, C): 0.6, (B, END): 1, (C, END): 0.9, (C, A): 0.1, (IT, C): 1}


def test_a_beam_finds_what_greedy_search_misses():
    assert (search(CHANCES, beam=1), search(CHANCES, beam=2), search(CHANCES, beam=7)) == ([A, C], [B], [B])


def test_the_length_penalty_by_hand():
    # ln 0.324 / 3 = -0.376 beats ln 0.4 / 2 = -0.458.
    assert search(CHANCES, beam=3, length_penalty=1.0) == [A, C]


def test_the_tag_is_forced_and_never_produced():
    assert search(CHANCES, beam=2, language="it") == [C]
    assert search({(DE, IT): 0.9, (DE, A): 0.1, (A, END): 1}, beam=1) == [A]


def test_a_loop_ends_at_the_length_limit():
    assert search({(DE, A): 1, (A, A): 1}, beam=1) == [A] * 12


def test_translations_do_not_depend_on_the_batch(new_translator, architecture):
    translator = new_translator(architecture)
    translator.model.double()  # an untrained model has near-ties that single precision could flip
    sentences = ["It rains on the long road.", "Dogs bark.", "", "We like a cat."]
    together = translator.translate(sentences, "it", beam=3)
    assert together == [translator.translate([sentence], "it", beam=3)[0] for sentence in sentences]
    assert [bool(text) for text in together] == [True, True, False, True]
    with pytest.raises(InputError, match="does not translate into 'fi'"):
        translator.translate(sentences, "fi")


@pytest.mark.parametrize("columns", [1280, 1300, 5000])
def test_the_shortcut_to_the_best_candidates_equals_topk(columns):
    values = torch.randn(40, columns, generator=torch.Generator().manual_seed(0))
    values[0, -3:] += 9  # beyond the last whole block
    values[1, 64:69] += 9  # all in one block
    assert all(map(torch.equal, _top_k(values, 5), values.topk(5)))


def test_scores_by_hand():
    scores = nmt.translation_scores(["a b c d e"], ["a b c d f"])
    assert scores["bleu"] == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)
    assert scores["chrf"] == pytest.approx(100 * (4 / 5 + 3 / 4 + 2 / 3 + 1 / 2 + 0) / 5)


def test_one_beam_is_greedy_whatever_the_length_penalty():
    # Greedy search ends after "a". The penalty would prefer "a b c": ln 0.45 / 4 = -0.2 beats ln 0.55 / 2 = -0.3.
    chances = {(DE, A): 1, (A, END): 0.55, (A, B): 0.45, (B, C): 1, (C, END): 1}
    assert search(chances, beam=1, length_penalty=1.0) == [A]
    assert search(chances, beam=2, length_penalty=1.0) == [A, B, C]
