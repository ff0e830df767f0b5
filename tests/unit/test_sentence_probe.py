"""The sentence probe on tasks with a known answer, and its stacked fit against a plain training loop."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from polyprobe import InputError, encoders, probes
from polyprobe.probes.classifier import SettingFit, fit_settings
from polyprobe.probes.classifier_network import Split, initial_weights
from polyprobe.probes.settings import Classifier


class Numbers(encoders.Encoder):
    """Layer 1 is the sentence's numbers; layer 0 is blank."""

    layers, pooling = (0, 1), "none"

    def stream(self, sentences, layers=None, attention=False):
        for words in sentences:
            vectors = np.array([np.array(words, dtype=float) * layer for layer in layers])
            yield encoders.Encoded(tuple(layers), vectors[:, None], vectors, words, [0])


def xor(size):
    """Do a sentence's two numbers have the same sign? Only a classifier with a hidden layer can tell."""
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (size, 2))
    sentences = [" ".join(map(str, point)) for point in 4 * signs + rng.normal(size=signs.shape) / 2]
    splits = np.resize(["train", "train", "train", "dev", "test"], size)
    return pd.DataFrame({"split": splits, "label": np.where(signs.prod(1) > 0, "same", "other"), "sentence": sentences})


def test_the_grid_is_searched_and_the_choice_recorded():
    scores = probes.sentence(Numbers(), xor(3000), hidden=[0, 50], dropout=[0.0], weight_decay=[1e-5]).set_index(
        "layer"
    )
    assert scores.loc[1, ["hidden", "settings_tried", "accuracy", "examples"]].tolist() == [50, 2, 1.0, 600]
    assert scores.accuracy[0] == pytest.approx(0.5, abs=0.06)


def test_twenty_rows_get_the_full_grid_on_a_cpu():
    assert probes.sentence(Numbers(), xor(20), layers=[1], device="cpu").settings_tried.tolist() == [36]


def test_the_test_split_chooses_nothing():
    task = xor(300)
    flipped = task.assign(
        label=task.label.where(task.split != "test", task.label.map({"same": "other", "other": "same"}))
    )
    first, second = (probes.sentence(Numbers(), rows, layers=[1], hidden=[0, 5]).iloc[0] for rows in (task, flipped))
    chosen = ["hidden", "dropout", "weight_decay", "epochs", "dev_accuracy"]
    assert first[chosen].tolist() == second[chosen].tolist()
    assert first.correct + second.correct == 60


def plain_fit(train, dev, dropout, decay, seed, make_optimizer=torch.optim.Adam):
    """SentEval's training for one setting, with torch's own layers, autograd and Adam, on the same random draws."""
    order_generator = torch.Generator().manual_seed(seed)
    dropout_generator = torch.Generator().manual_seed(seed + 1)
    first = nn.Linear(7, 5)
    second = nn.Linear(5, 3)
    initial = initial_weights([7, 5, 3], order_generator)
    for layer, (weight, bias) in ((first, initial[:2]), (second, initial[2:])):
        layer.weight.data = weight.T.clone()
        layer.bias.data = bias[0].clone()
    optimizer = make_optimizer([*first.parameters(), *second.parameters()], weight_decay=decay)

    best = SettingFit(0, 0)
    failed_checks = 0
    epochs = 0
    while failed_checks < 6 and epochs <= 200:
        for _ in range(4):
            for rows in torch.randperm(len(train.labels), generator=order_generator).split(64):
                mask = (torch.rand(len(rows), 5, generator=dropout_generator) >= dropout) / (1 - dropout)
                logits = second((first(train.features[rows]) * mask).sigmoid())
                optimizer.zero_grad()
                nn.functional.cross_entropy(logits, train.labels[rows]).backward()
                optimizer.step()
        epochs += 4
        predicted = second(first(dev.features).sigmoid()).argmax(dim=1)
        accuracy = (predicted == dev.labels).sum().item() / len(dev.labels)
        if accuracy > best.dev_score:
            best = SettingFit(0, 0, accuracy, epochs, weights=[first.weight.detach().T[None].clone()])
        else:
            failed_checks += 1
    return best


def splits_of_two_layers(train_size):
    """Train and dev for each layer. The second layer says less about the labels than the first."""
    features, noise = torch.randn(2, train_size + 100, 7, generator=torch.Generator().manual_seed(0))
    labels = (features[:, :3] + 0.5 * features[:, 3:6]).argmax(dim=1)
    layers = (features, 2 * features + 3 * noise)
    train = [Split(layer[:train_size], labels[:train_size]) for layer in layers]
    dev = [Split(layer[train_size:], labels[train_size:]) for layer in layers]
    return train, dev


def assert_same_fit(fit, expected):
    assert (fit.dev_score, fit.epochs) == (expected.dev_score, expected.epochs)
    torch.testing.assert_close(fit.weights[0], expected.weights[0], atol=1e-4, rtol=0)


def test_the_stacked_grid_equals_separate_fits():
    train, dev = splits_of_two_layers(900)
    settings = [(0.0, 0.5), (0.0, 1e-5), (0.2, 1e-2)]
    fits = fit_settings(train[:1], dev[:1], [7, 5, 3], settings, Classifier(), seed=3)
    assert len({fit.epochs for fit in fits}) > 1
    for (dropout, decay), fit in zip(settings, fits, strict=True):
        assert_same_fit(fit, plain_fit(train[0], dev[0], dropout, decay, seed=3))


@pytest.mark.parametrize("optimizer", [None, partial(torch.optim.SGD, lr=0.1)])
def test_stacked_layers_equal_separate_fits(optimizer):
    train, dev = splits_of_two_layers(150)
    settings = [(0.2, 1e-2), (0.0, 1e-5)]
    fits = fit_settings(train, dev, [7, 5, 3], settings, Classifier(), seed=3, optimizer=optimizer)
    assert [(fit.layer, fit.setting) for fit in fits] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert len({fit.epochs for fit in fits}) > 1
    for fit in fits:
        arguments = (train[fit.layer], dev[fit.layer], *settings[fit.setting])
        assert_same_fit(fit, plain_fit(*arguments, seed=3, make_optimizer=optimizer or torch.optim.Adam))


def test_bad_tasks_and_options():
    task = xor(50)
    with pytest.raises(InputError, match="complete_splits"):
        probes.sentence(Numbers(), task[task.split != "dev"])
    with pytest.raises(InputError, match="one class only"):
        probes.sentence(Numbers(), task.assign(label="same"))
    with pytest.raises(InputError, match="NaN"):
        probes.sentence(Numbers(), task.assign(sentence="nan 1"))
    with pytest.raises(InputError, match="Did you mean 'hidden'"):
        probes.sentence(Numbers(), task, hiden=[0])
