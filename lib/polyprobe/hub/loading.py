"""The one way to load a Hugging Face model with its tokenizer. A model that would give wrong numbers is refused."""

from pathlib import Path
from typing import Any, NamedTuple

from polyprobe.errors import InputError, file_error
from polyprobe.formats.folders import finish_replacing
from polyprobe.hub.files import load_pretrained, missing_from_hub
from polyprobe.hub.languages import feed_language_embeddings

ADAPTER_FILE = "adapter_config.json"
_NO_LIMIT = 10**6  # tokens. It stands for a model that takes any length, which tokenizers write as a far larger number.
_SAMPLE = "The dogs don't bark at night, and it's 12 o'clock."


class Pretrained(NamedTuple):
    """A model on the CPU, in evaluation mode."""

    model: Any
    tokenizer: Any
    new_weights: list[str]  # those of its head or decoder that its files lack, and that are therefore random


def load_config(name: str, revision: str | None) -> Any:
    finish_replacing(Path(name))
    if (Path(name) / ADAPTER_FILE).is_file():
        remedy = "Merge it with peft's merge_and_unload(), and save that model and its tokenizer into a new folder."
        raise file_error(name, None, "this is an adapter, such as LoRA, and not a whole model", remedy)
    return load_pretrained("AutoConfig", name, revision=revision)


def load_model(name: str, revision: str | None, config: Any, kind: str, **options: Any) -> Pretrained:
    """Load a model and its tokenizer, which then pads on the right.

    Args:
        name: A name on the hub, or a folder.
        revision: A branch, tag or commit on the hub.
        config: From `load_config`.
        kind: The class of transformers that gives the model its head, such as "AutoModelForSeq2SeqLM".
        **options: Passed on to `from_pretrained`.

    Raises:
        InputError: If the tokenizer's files or some of the encoder's weights are missing, or the two do not match.
        NotAvailable: If the model cannot be fetched, or needs a package that is not installed.
    """
    tokenizer = _load_tokenizer(name, revision)
    model, report = _load_weights(name, kind, revision=revision, config=config, **options)
    misshapen = [weight for weight, *_ in report["mismatched_keys"]]
    new_weights = sorted([*report["missing_keys"], *misshapen])
    _refuse_random_encoder(name, model, new_weights)
    _refuse_foreign_tokenizer(name, model, tokenizer)

    # transformers maps the weights from their file, so they would change with it. A copy is the model's own.
    for tensor in [*model.parameters(), *model.buffers()]:
        tensor.data = tensor.data.clone()
    feed_language_embeddings(model)
    return Pretrained(model.eval(), tokenizer, new_weights)


def _load_tokenizer(name: str, revision: str | None) -> Any:
    remedy = "Save the tokenizer into the same folder."
    is_folder = Path(name).is_dir()
    if is_folder and not any(_is_tokenizer_file(path.name) for path in Path(name).iterdir()):
        raise InputError(f"{name} has no tokenizer files. {remedy}")
    tokenizer = load_pretrained("AutoTokenizer", name, revision=revision)
    # Where the vocabulary is missing, transformers makes a tokenizer with hardly more than the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        if not is_folder:
            raise missing_from_hub(name, "it has no tokenizer files")
        raise InputError(f"{name} has no tokenizer files. {remedy}")
    tokenizer.padding_side = "right"  # On the left, padding would move a sentence to other positions.
    return tokenizer


def _is_tokenizer_file(name: str) -> bool:
    return name.startswith(("tokenizer", "vocab", "tekken")) or name.endswith((".model", ".spm"))


def _load_weights(name: str, kind: str, config: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
    """The model, and transformers' report of the weights that its files lack."""
    quantisation = getattr(config, "quantization_config", None)
    remedy = "Give the model that it was made from; dtype='bfloat16' halves the memory that this takes."
    try:
        model, report = load_pretrained(kind, name, config=config, output_loading_info=True, **options)
    except InputError as error:
        if quantisation:
            raise type(error)(f"{name} is quantised. {remedy} As it is, {error}") from None
        raise
    if quantisation and not getattr(model, "is_quantized", False):  # transformers skips a method that it does not know
        raise InputError(f"{name} is quantised by a method that cannot be run here. {remedy}")
    return model, report


def _refuse_random_encoder(name: str, model: Any, new_weights: list[str]) -> None:
    """Only the weights that states depend on count. BERT's pooler is not among them."""
    encoder_weight_ids = {id(weight) for weight in encoder_of(text_model_of(model)).parameters()}
    weights = dict(model.named_parameters(remove_duplicate=False))
    missing = [key for key in new_weights if id(weights.get(key)) in encoder_weight_ids and "pooler" not in key]
    if missing:
        raise InputError(f"{name} lacks {len(missing)} of its encoder's weights, such as {missing[0]}. Save it again.")


def _refuse_foreign_tokenizer(name: str, model: Any, tokenizer: Any) -> None:
    highest_id = max(tokenizer(_SAMPLE)["input_ids"], default=0)
    embeddings = len(embedding_table(name, model))
    if highest_id >= embeddings:
        raise InputError(
            f"The tokenizer of {name} gives the id {highest_id}, but the model has {embeddings} embeddings. Save the "
            "model's own tokenizer with it."
        )


def embedding_table(name: str, model: Any) -> Any:
    """Return the encoder's input embeddings, `[vocabulary, width]`."""
    try:
        return encoder_of(text_model_of(model)).get_input_embeddings().weight
    except (AttributeError, NotImplementedError):
        problem = f"a {family_of(model)} has no table of token embeddings"
        raise file_error(name, None, problem, "Give a text model, or write an Encoder for it.") from None


def family_of(model: Any) -> str:
    """Return a name such as "Longformer"."""
    return type(model.config).__name__.removesuffix("Config")


def text_model_of(model: Any) -> Any:
    """Return the text part of a model that also reads images, such as Gemma 3, and any other model as it is.

    Such a model's own configuration has no layers or width. It nests that of the text part, which has them.
    """
    if hasattr(model.config, "text_config") and not model.config.is_encoder_decoder:
        return model.get_decoder()
    return model


def encoder_of(model: Any) -> Any:
    """Return the part that gives the states: a translator's encoder, or any other model without its head."""
    return model.get_encoder() if model.config.is_encoder_decoder else model.base_model


def max_tokens(model: Any, tokenizer: Any) -> int:
    """Return the most tokens that a sentence may have: the lower of the model's limit and the tokenizer's."""
    positions = getattr(model.config, "max_position_embeddings", None) or _NO_LIMIT
    embeddings = getattr(encoder_of(model), "embeddings", None)
    padding_id = getattr(embeddings, "padding_idx", None)
    if padding_id is not None:
        positions -= padding_id + 1  # RoBERTa counts its positions from after its padding id.
    limits = (positions, tokenizer.model_max_length, _NO_LIMIT)
    return min(limit for limit in limits if limit > 0)
