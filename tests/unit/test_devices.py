"""Every trainer and probe on the device given by --device, and what can be shown of the GPU path without one.

test_stand_in.py runs the GPU path with real values, and test_gpus.py fakes the machine's GPUs.
"""

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hub_models import build

from polyprobe import InputError, data, encoders, probes
from polyprobe.nli import models, pretraining
from polyprobe.nli.finetuning import PairClassification, packed_logits, pair_logits
from polyprobe.nli.settings import FineTuning, Pretraining
from polyprobe.nmt._loss import smoothed_loss
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.probes import classifier, classifier_network, structural_training
from polyprobe.runs.job import Workspace
from polyprobe.training import loop
from polyprobe.training.device import autocast, pick_device

KINDS = ["transformer", "encode_once", "bridge", "fine-tuning", "pretraining"]
RECIPE = {"updates": 30, "learning_rate": 0.01, "warmup": 0.1, "evaluations": 3, "precision": "auto"}


@pytest.fixture
def device(request):
    return request.config.getoption("--device")


@pytest.fixture
def trainer(new_translator, preprocessor, toy_text, tmp_path):
    """A model without dropout on a device, with its objective and recipe."""

    def make(kind, device, **changes):
        torch.manual_seed(0)
        if kind in KINDS[:3]:
            translator = new_translator("bridge" if kind == "bridge" else "transformer", 0.0)
            pieces = {code: [preprocessor.encode(line, code) for line in lines] for code, lines in toy_text.items()}
            recipe = TranslationRecipe(**RECIPE | changes, batch_tokens=400)
            return (
                translator.model.to(device),
                Translation(translator, pieces, pieces, recipe, kind == "encode_once"),
                recipe,
            )
        recipe = FineTuning(**RECIPE | changes, batch_size=4, max_length=50)
        if kind == "fine-tuning":
            model, tokenizer = models.load_classifier(str(build("bert", tmp_path, toy_text)[0]))
            pairs = pd.DataFrame({"premise": toy_text["en"], "hypothesis": "a", "label": ["neutral", "entailment"] * 2})
            objective = PairClassification(model, tokenizer, pairs, pairs.assign(fold="dev"), recipe)
        else:
            pretraining.write_shards(toy_text["en"] * 10, tmp_path, 1)
            sizes = {"vocabulary": 80, "layers": 1, "width": 16, "heads": 2, "dropout": 0.0, "batch_size": 8}
            files = pretraining.shard_files(tmp_path)
            model, tokenizer = pretraining.new_bert(
                files, Pretraining(sentences=None, shards=1, training=recipe, **sizes)
            )
            objective = pretraining.MaskedWords(model, [pretraining.Shard(f, tokenizer, tmp_path) for f in files], 8)
        for module in model.modules():
            module.p = 0.0
        return model.to(device), objective, recipe

    return make


def fit(model, objective, recipe, folder):
    folder.mkdir()
    return loop.fit(model, objective, recipe, 1, Workspace(folder, "", lambda _: None))


@pytest.mark.parametrize("kind", KINDS)
def test_training_lowers_the_loss(kind, trainer, device, tmp_path):
    losses = fit(*trainer(kind, device), tmp_path / "run").train_loss
    assert losses.iloc[-1] < 0.9 * losses[0]


def test_encoders_and_probes_agree_with_the_cpu(new_translator, architecture, device, tmp_path):
    new_translator(architecture).save(tmp_path)
    trees = data.examples()
    task = pd.DataFrame({"sentence": [" ".join(tree.words) for tree in trees] * 3, "label": ["a", "b"] * 18})
    task["split"], results = np.repeat(["train", "dev", "test"], 12), []
    for place in ("cpu", device):
        encoder = encoders.load(tmp_path, device=place)
        structure = probes.structural(encoder, trees, trees, trees, rank=8, device=place, max_epochs=3)
        accuracy = probes.sentence(encoder, task, device=place, hidden=[0, 20], max_epochs=40).accuracy
        results.append((encoder.encode([trees[0].words], attention=True)[0].attention, structure.uuas, accuracy))
    for cpu, other, tolerance in zip(*results, (1e-3, 0.05, 0.1), strict=True):
        np.testing.assert_allclose(other, cpu, atol=tolerance)
    assert results[1][1].min() > 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_a_step_never_reads_a_value_back(kind, trainer):
    """Tensors on the meta device have no values: reading one fails, and so does mixing them with the CPU's."""
    model, objective, _ = trainer(kind, "meta")
    loss = objective.loss(next(iter(objective.epoch(np.random.default_rng(0)))))
    loss.backward()
    assert torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).device == loss.device == torch.device("meta")
    with pytest.raises(RuntimeError, match="meta tensors"):
        loss.item()


def test_nor_does_a_probes_step():
    meta = torch.device("meta")
    generator = torch.Generator()
    stack = classifier.ClassifierStack(classifier_network.initial_weights([7, 5, 3], generator), [(0.1, 0.0)], meta)
    stack.update(torch.empty(4, 7, device=meta), torch.empty(3, 4, device=meta), generator)
    batch = [(torch.empty(2, words, 7, device=meta), np.ones((words, words))) for words in (2, 3)]
    matrices = torch.empty(2, 7, 5, device=meta)
    gradient = structural_training.gradient(structural_training.squared_distances, matrices, batch)
    assert [tensor.device for tensor in (*stack.parameters, gradient)] == [meta] * 5


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_that_does_not_fit_is_split_and_gives_the_same_update(kind, trainer, tmp_path, monkeypatch):
    gradients = []
    monkeypatch.setattr(
        loop, "_step", lambda _, weights, __: gradients.append([w.grad for w in weights if w.grad is not None])
    )
    fit(*trainer(kind, "cpu", updates=1, evaluations=1), tmp_path / "whole")
    model, objective, recipe = trainer(kind, "cpu", updates=1, evaluations=1)
    loss = objective.loss

    def cramped(batch, rows=slice(None)):
        if model.training and ((rows.step or 1) == 1 or rows == slice(1, None, 2)):  # the second, half-way through
            raise torch.OutOfMemoryError
        return loss(batch, rows)

    objective.loss = cramped
    fit(model, objective, recipe, tmp_path / "split")
    torch.testing.assert_close(gradients[1], gradients[0], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("message", "is_split"),
    [
        ("MPS backend out of memory (MPS allocated: 9.06 GiB, other allocations: 1 MiB, max allowed: 9.07 GiB).", True),
        ("Invalid buffer size: 14.25 GiB", True),
        ("mat1 and mat2 shapes cannot be multiplied", False),
    ],
)
def test_of_the_plain_errors_of_mps_only_a_lack_of_memory_splits_the_batch(message, is_split, trainer, tmp_path):
    model, objective, recipe = trainer("transformer", "cpu", updates=1, evaluations=1)
    loss = objective.loss

    def cramped(batch, rows=loop.EVERY_ROW):
        if rows == loop.EVERY_ROW:
            raise RuntimeError(message)
        return loss(batch, rows)

    objective.loss = cramped
    if is_split:
        assert fit(model, objective, recipe, tmp_path / "run")["update"].tolist() == [1]
    else:
        with pytest.raises(RuntimeError, match=message):
            fit(model, objective, recipe, tmp_path / "run")


def test_the_bridges_encoder_leaves_cudas_autocast_and_its_decoder_does_not(trainer):
    """CUDA's autocast can be switched on without a GPU. It then casts nothing, but a layer can see that it is on."""
    model, objective, _ = trainer("bridge", "cpu")
    seen = set()
    for module in model.modules():
        if isinstance(module, torch.nn.GRU | torch.nn.GRUCell):
            module.register_forward_pre_hook(lambda gru, _: seen.add((type(gru), torch.is_autocast_enabled("cuda"))))
    torch.set_autocast_enabled("cuda", True)
    try:
        objective.loss(objective.epoch(np.random.default_rng(0))[0])
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == {(torch.nn.GRU, False), (torch.nn.GRUCell, True)}


def test_encoding_once_changes_the_batches_but_not_their_loss(trainer):
    (_, shared, _), (_, plain, _) = trainer("encode_once", "cpu"), trainer("transformer", "cpu")
    [batch] = shared.epoch(np.random.default_rng(0))
    assert [language for language, _, _ in batch] == ["de", "it"] * 4
    assert shared.loss(batch).item() == pytest.approx(sum(plain.loss([pair]).item() for pair in batch), rel=1e-5)


def test_the_fused_loss_equals_torchs():
    given = [torch.randn(size, dtype=torch.float64, requires_grad=True) for size in ((1100, 5), (7, 5), 7)]
    gold = torch.randint(7, (1100,))
    losses = (
        smoothed_loss(*given, gold, 0.2),
        F.cross_entropy(F.linear(*given), gold, reduction="sum", label_smoothing=0.2),
    )
    torch.testing.assert_close(*([loss, *torch.autograd.grad(loss / 3, given)] for loss in losses))


def test_the_fused_loss_in_bfloat16_stays_near_the_exact_one():
    torch.manual_seed(0)
    given = [torch.randn(size, requires_grad=True) for size in ((1100, 16), (300, 16), 300)]
    gold = torch.randint(300, (1100,))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = smoothed_loss(*given, gold, 0.2)
    exact = F.cross_entropy(F.linear(*given), gold, reduction="sum", label_smoothing=0.2)
    for ours, theirs in zip(*([loss, *torch.autograd.grad(loss, given)] for loss in (rounded, exact)), strict=True):
        assert 0 < (ours - theirs).norm() / theirs.norm() < 0.02


@pytest.mark.parametrize(("precision", "kind"), [("float32", torch.float32), ("bfloat16", torch.bfloat16)])
def test_pairs_are_scored_in_the_precision_of_training(precision, kind, trainer):
    model, objective, _ = trainer("fine-tuning", "cpu", precision=precision)
    seen = set()
    model.classifier.register_forward_hook(lambda module, given, output: seen.add(output.dtype))
    model.eval()
    objective.evaluate()
    assert seen == {kind}


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto(cuda, mps, expected, monkeypatch):
    monkeypatch.setattr("polyprobe.training.gpus.usable_count", lambda: int(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device("auto").type == expected
    if not cuda:
        with pytest.raises(InputError, match="not available here"):
            pick_device("cuda:1")


@pytest.mark.parametrize("is_native", [True, False])
def test_only_fastest_takes_a_cpus_bfloat16_and_only_if_it_is_native(is_native, monkeypatch):
    monkeypatch.setattr("polyprobe.training.device.cpu_has", lambda feature: is_native)
    chosen = {}
    for precision in ("auto", "fastest"):
        with autocast(precision, torch.device("cpu")):
            chosen[precision] = (torch.eye(2) @ torch.eye(2)).dtype
    assert chosen == {"auto": torch.float32, "fastest": torch.bfloat16 if is_native else torch.float32}


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_ready_made_mask_hides_padding(family, tmp_path, toy_text):
    model, tokenizer = models.load_classifier(str(build(family, tmp_path, toy_text)[0]))
    for tensor in model.parameters():
        torch.nn.init.normal_(tensor)
    with torch.no_grad():
        alone = model.eval()(**tokenizer("a", "the", return_tensors="pt")).logits
        together = pair_logits(model, tokenizer, ["a", "the dogs"], ["the", "a cat"], 50)
    torch.testing.assert_close(together[:1], alone, atol=1e-4, rtol=1e-4)


def record_shapes(model):
    """A list that gets the `(rows, tokens)` of each batch that the model reads."""
    shapes = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: shapes.append(tuple(inputs[0].shape)))
    return shapes


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_pairs_that_share_a_row_get_their_own_logits_and_gradients(family, tmp_path, toy_text):
    model, tokenizer = models.load_classifier(str(build(family, tmp_path, toy_text)[0]))
    for tensor in model.double().eval().parameters():
        torch.nn.init.normal_(tensor, std=0.5)
    pairs = toy_text["en"] * 2, ["a", "the dogs", "the", "we like it", "a cat", "here", "a road", "long"]
    inputs = tokenizer(*pairs)
    shapes = record_shapes(model)
    logits = packed_logits(model, inputs), model(**tokenizer(*pairs, padding=True, return_tensors="pt")).logits
    assert 1 < shapes[0][0] < 8  # There are several rows, and some are shared.
    torch.testing.assert_close(*([x, *torch.autograd.grad(x.square().sum(), model.parameters())] for x in logits))
    assert packed_logits(model.to("meta"), inputs).shape == (8, 3)


def test_pairs_of_one_length_are_scored_without_padding(tmp_path, toy_text):
    model, _ = models.load_classifier(str(build("bert", tmp_path, toy_text)[0]))
    token_ids = torch.randint(5, 20, (8, 28), generator=torch.Generator().manual_seed(0))
    inputs = {"input_ids": token_ids.tolist()}
    shapes = record_shapes(model)
    logits = packed_logits(model.eval(), inputs)
    packed_logits(model.train(), inputs)
    assert shapes == [(8, 28), (3, 84)]  # Training shares ceil(8 * 28 / 96) rows, of up to three pairs.
    torch.testing.assert_close(logits, model.eval()(token_ids).logits)


def test_clipping_inside_the_optimiser_equals_torchs():
    ours, theirs = (torch.nn.Parameter(torch.ones(3)) for _ in range(2))
    fused, plain = torch.optim.AdamW([ours], 0.1, fused=True), torch.optim.AdamW([theirs], 0.1)
    for gradient in ([30.0, 0, -40], [0.1, 0.2, 0.3], [-5.0, 1, 1]):
        ours.grad, theirs.grad = torch.tensor(gradient), torch.tensor(gradient)
        loop._step(fused, [ours], 2.0)
        torch.nn.utils.clip_grad_norm_([theirs], 2.0)
        plain.step()
    torch.testing.assert_close(ours, theirs)
