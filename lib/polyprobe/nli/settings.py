"""The settings of pretraining and of fine-tuning. Wherever a size may be None, that means all."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from polyprobe.settings import Fraction, Section
from polyprobe.training.settings import Recipe


class Pretraining(Section):
    """A BERT made from scratch (§4.2)."""

    sentences: PositiveInt | None  # of pretraining text
    shards: PositiveInt  # the number of files into which that text is dealt
    vocabulary: PositiveInt  # WordPiece's size
    layers: PositiveInt
    width: PositiveInt
    heads: PositiveInt
    dropout: Fraction
    batch_size: PositiveInt  # sentences
    training: Recipe

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width % self.heads != 0:
            raise ValueError("width must be a multiple of heads")
        return self


class FineTuning(Recipe):
    """How a pretrained encoder is trained to classify NLI pairs."""

    batch_size: PositiveInt  # pairs
    max_length: Annotated[int, Field(ge=8)]  # subwords of both sentences together; a longer pair is cut
