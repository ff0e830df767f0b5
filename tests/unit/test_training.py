import copy
import math

import numpy as np
import pytest
import torch

from polyprobe import InputError
from polyprobe.nmt import Translator
from polyprobe.nmt import objective as objective_module
from polyprobe.nmt.objective import Pair, Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.runs.job import Workspace
from polyprobe.training.loop import _step, fit, new_optimizer, rate_factor
from polyprobe.training.settings import Recipe


def recipe(**changes):
    settings = {"updates": 12, "learning_rate": 0.01, "warmup": 0.1, "batch_tokens": 40, "evaluations": 3}
    return TranslationRecipe(**settings | changes)


@pytest.fixture
def prepare(new_translator, preprocessor, toy_text, tmp_path):
    def make(architecture, settings, folder="run", dropout=0.1):
        translator = new_translator(architecture, dropout)
        pieces = {code: [preprocessor.encode(line, code) for line in lines] for code, lines in toy_text.items()}
        (tmp_path / folder).mkdir(exist_ok=True)
        workspace = Workspace(tmp_path / folder, "cpu", lambda fraction: None)
        return translator, Translation(translator, pieces, pieces, settings), workspace

    return make


def test_schedules_by_hand():
    linear = Recipe(updates=5, learning_rate=1, warmup=0.4)
    assert [rate_factor(update, 5, linear) for update in range(1, 6)] == [0.5, 1, 0.75, 0.5, 0.25]
    assert rate_factor(8, 5, linear.model_copy(update={"schedule": "inverse_sqrt"})) == 0.5


def test_token_batches_hold_every_pair_once_within_the_limit(prepare, architecture):
    _, objective, _ = prepare(architecture, recipe(batch_tokens=60))
    batches = objective.epoch(np.random.default_rng(0))
    assert len({target.tobytes() + language.encode() for batch in batches for language, _, target in batch}) == 8
    assert sum(map(len, batches)) == 8 > len(batches)
    assert all(len(batch) * max(max(len(s), len(t) - 1) for _, s, t in batch) <= 60 for batch in batches)
    assert any(len({language for language, _, _ in batch}) > 1 for batch in batches) == (architecture == "transformer")


def test_label_smoothing_by_hand_and_no_loss_on_padding(prepare):
    translator, objective, _ = prepare("transformer", recipe(label_smoothing=0.2))
    size = len(translator.target_vocabularies["de"])
    # Every step gives END a chance of 1/2, and shares the rest evenly.
    translator.model.target_embedding.weight.data.zero_()
    translator.model.output_bias.data[2] = math.log(size - 1)
    batch = [Pair("de", np.array([5]), np.array([3, 2])), Pair("it", np.array([5]), np.array([4, 6, 2]))]
    end = math.log(2)
    other = math.log(2 * (size - 1))
    uniform = (end + (size - 1) * other) / size
    assert objective.size(batch) == 3
    assert objective.loss(batch).item() == pytest.approx(0.8 * (2 * end + other) + 0.2 * 3 * uniform)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.slow
def test_a_saved_model_answers_in_the_language_asked_for(prepare, architecture, precision, tmp_path):
    settings = recipe(updates=200, batch_tokens=200, learning_rate=0.02, precision=precision)
    translator, objective, workspace = prepare(architecture, settings, dropout=0.0)
    fit(translator.model, objective, settings, 1, workspace)
    translator.save(tmp_path / "saved")
    loaded = Translator.load(tmp_path / "saved")
    sentences = ["The dogs bark.", "A cat sleeps here."]
    assert loaded.translate(sentences, "de") == ["Die Hunde bellen.", "Eine Katze schläft hier."]
    assert loaded.translate(sentences, "it") == ["I cani abbaiano.", "Un gatto dorme qui."]


def interrupt_after(objective, allowed_calls):
    """Make the objective's loss raise StopIteration once it has been called so many times."""
    budget = iter(range(allowed_calls))
    loss = objective.loss

    def limited_loss(batch):
        next(budget)
        return loss(batch)

    objective.loss = limited_loss


@pytest.mark.parametrize(
    "changes",
    [{}, {"muon_rate": 0.003}, {"muon_rate": 0.003, "precision": "bfloat16", "output_sample": 30}],
    ids=["Adam", "Muon", "tuned"],
)
def test_an_interrupted_run_ends_with_the_same_weights(prepare, architecture, changes):
    settings = recipe(**changes)
    unbroken, objective, workspace = prepare(architecture, settings, "unbroken")
    fit(unbroken.model, objective, settings, 1, workspace)

    interrupted, objective, workspace = prepare(architecture, settings, "broken")
    interrupt_after(objective, 7)
    with pytest.raises(StopIteration):
        fit(interrupted.model, objective, settings, 1, workspace)

    resumed, objective, workspace = prepare(architecture, settings, "broken")
    interrupt_after(objective, 8)  # There are 8 updates to go from the checkpoint at 4.
    fit(resumed.model, objective, settings, 1, workspace)
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_the_best_weights_outlast_worse_evaluations(prepare):
    translator, objective, workspace = prepare("transformer", recipe(evaluations=4))
    losses = iter([3.0, 1.0, 2.0, 4.0])
    weights = []

    def evaluate():
        weights.append(copy.deepcopy(translator.model.state_dict()))
        return {"dev_loss": next(losses)}

    objective.evaluate = evaluate
    history = fit(translator.model, objective, recipe(evaluations=4), 1, workspace)
    assert history.selected.tolist() == [False, True, False, False]
    torch.testing.assert_close(translator.model.state_dict(), weights[1], rtol=0, atol=0)


def test_rounding_up_the_tokens_changes_no_loss_and_no_gradient(prepare, architecture, monkeypatch):
    """It is done only in bfloat16. Here it is forced in float64, where any leak from the padding would show."""
    translator, objective, _ = prepare(architecture, recipe(), dropout=0.0)
    parameters = list(translator.model.double().parameters())
    batch = objective.epoch(np.random.default_rng(0))[0]

    def loss_and_gradients():
        loss = objective.loss(batch)
        return loss, torch.autograd.grad(loss, parameters, materialize_grads=True)

    exact = loss_and_gradients()
    choose = objective_module._choose_positions
    monkeypatch.setattr(objective_module, "_choose_positions", lambda ids, multiple: choose(ids, 97))
    torch.testing.assert_close(loss_and_gradients(), exact, rtol=1e-6, atol=1e-6)


def test_padding_is_chosen_only_to_reach_a_multiple():
    ids = torch.tensor([[5, 6, 7], [8, 0, 0]])
    assert objective_module._choose_positions(ids, 1)[1].tolist() == [0, 1, 2, 3]
    assert objective_module._choose_positions(ids, 5)[1].tolist() == [0, 1, 2, 3, 4]
    wider, positions = objective_module._choose_positions(ids, 7)
    assert wider.tolist() == [[5, 6, 7, 0], [8, 0, 0, 0]]
    assert positions.tolist() == [0, 1, 2, 4, 3, 5, 6]


def test_muon_agrees_with_torchs_on_matrices_and_leaves_the_rest_to_adam():
    torch.manual_seed(0)
    sizes = [(16, 40), (40, 8), (16, 40)]  # The first and the last are orthogonalised as one stack.
    ours = torch.nn.Sequential(torch.nn.Embedding(9, 16), *(torch.nn.Linear(*size) for size in sizes))
    theirs = copy.deepcopy(ours)
    start = copy.deepcopy(ours)
    optimizer = new_optimizer(ours, recipe(muon_rate=0.003, weight_decay=0.1))
    for group in optimizer.param_groups:
        group["lr"] = group["peak"]
    peers = [
        torch.optim.Muon([layer.weight for layer in theirs[1:]], 0.003, 0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([theirs[0].weight], 0.01, (0.9, 0.98), weight_decay=0.1),
        torch.optim.AdamW([layer.bias for layer in theirs[1:]], 0.01, (0.9, 0.98), weight_decay=0.0),
    ]
    for size in (1, 30, 0.01, 5):  # all but the third are clipped
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = size * torch.randn_like(mine)
            other.grad = mine.grad.clone()
        _step(optimizer, list(ours.parameters()), 1.0)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        for peer in peers:
            peer.step()
    for mine, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (mine - other).norm() < 0.03 * (other - first).norm()  # torch's Muon rounds to bfloat16


def test_the_best_checkpoint_on_dev_is_kept(prepare):
    translator, objective, workspace = prepare("transformer", recipe())
    losses = iter([3.0, 1.0, 2.0])
    biases = []

    def evaluate():
        biases.append(translator.model.output_bias.clone())
        return {"dev_loss": next(losses)}

    objective.evaluate = evaluate
    history = fit(translator.model, objective, recipe(), 1, workspace)
    assert history.selected.tolist() == [False, True, False]
    assert [torch.equal(translator.model.output_bias, bias) for bias in biases] == [False, True, False]


def test_accumulation_equals_one_large_batch(prepare):
    def gradient(folder, **changes):
        settings = recipe(updates=1, evaluations=1, clip_norm=1e9, **changes)
        translator, objective, workspace = prepare("transformer", settings, folder, dropout=0.0)
        if settings.accumulate > 1:
            assert len(objective.epoch(np.random.default_rng(0))) == settings.accumulate
        parts = []
        translator.model.output_bias.register_hook(lambda part: parts.append(part.clone()))
        fit(translator.model, objective, settings, 1, workspace)
        return sum(parts)

    torch.testing.assert_close(gradient("parts", batch_tokens=1, accumulate=8), gradient("whole", batch_tokens=999))


def test_epochs_set_the_number_of_updates(prepare):
    settings = recipe(updates=None, epochs=1.5, batch_tokens=1)
    translator, objective, workspace = prepare("bridge", settings)
    history = fit(translator.model, objective, settings, 1, workspace)
    assert history[["update", "epoch"]].values.tolist()[-1] == [12, 1.5]


def test_a_nan_loss_stops_before_any_checkpoint(prepare):
    translator, objective, workspace = prepare("transformer", recipe())
    translator.model.output_bias.data[0] = math.nan
    with pytest.raises(InputError, match="no longer finite by update 4"):
        fit(translator.model, objective, recipe(), 1, workspace)
    assert not list(workspace.folder.iterdir())
