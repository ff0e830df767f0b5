"""The softmax over a sample of the vocabulary."""

import math

import numpy as np
import pytest
import torch

from polyprobe.nmt._loss import IGNORED
from polyprobe.nmt._sampled_softmax import sample_output
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe

GOLD = torch.tensor([7, 2, IGNORED, 7])


def test_a_sample_by_hand():
    """Of 10 subwords 2 are gold, and 4 of the other 8 are drawn. Each of those stands for 2."""
    sample = sample_output(GOLD, vocabulary_size=10, size=6)
    assert sample.ids[:2].tolist() == [2, 7]
    assert len(set(sample.ids.tolist())) == 6
    assert sample.log_weights.tolist() == pytest.approx([0, 0, *[math.log(2)] * 4])
    assert sample.gold.tolist() == [1, 0, IGNORED, 1]


@pytest.mark.parametrize(("vocabulary_size", "size", "expected"), [(10, 1, 4), (10, 99, 10), (8, 8, 8)])
def test_a_sample_holds_twice_the_gold_subwords_and_at_most_all(vocabulary_size, size, expected):
    assert len(sample_output(GOLD, vocabulary_size, size).ids) == expected


def test_the_estimate_of_the_partition_function_is_unbiased():
    torch.manual_seed(0)
    logits = torch.randn(50)
    samples = [sample_output(GOLD, 50, 12) for _ in range(2000)]
    estimates = [(logits[sample.ids] + sample.log_weights).exp().sum().item() for sample in samples]
    assert np.mean(estimates) == pytest.approx(logits.exp().sum().item(), rel=0.02)


def test_only_training_samples_and_a_sample_of_everything_is_exact(new_translator, architecture, toy_text):
    translator = new_translator(architecture, dropout=0.0)
    text = translator.preprocessor
    corpus = {code: [text.encode(line, code) for line in lines] for code, lines in toy_text.items()}

    def losses(output_sample):
        recipe = TranslationRecipe(updates=1, learning_rate=1, warmup=0, batch_tokens=9, output_sample=output_sample)
        objective = Translation(translator, corpus, corpus, recipe)
        batch = objective.epoch(np.random.default_rng(0))[0]
        return objective.loss(batch).item(), objective.evaluate()["dev_loss"]

    exact_training, exact_dev = losses(None)
    sampled_training, sampled_dev = losses(1)
    assert losses(1000) == pytest.approx((exact_training, exact_dev), rel=1e-5)
    assert sampled_dev == exact_dev
    assert sampled_training != pytest.approx(exact_training, rel=1e-5)
