"""The sizes of the two architectures, and how they are trained."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from polyprobe.settings import Fraction, Section, added_later
from polyprobe.training.settings import Recipe


class TransformerShape(Section):
    """The size of a Transformer translator."""

    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    width: PositiveInt  # of the embeddings and of each layer's states
    heads: PositiveInt  # attention heads in each layer
    feed_forward: PositiveInt  # the inner width of each feed-forward block
    dropout: Fraction

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        # The heads share the width equally, and positions are encoded by pairs of a sine and a cosine.
        if self.width % self.heads != 0 or self.width % 2 != 0:
            raise ValueError("width must be even and a multiple of heads")
        return self


class BridgeShape(Section):
    """The size of a recurrent translator with an attention bridge, apart from the bridge's number of heads."""

    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    width: Annotated[int, Field(gt=0, multiple_of=2)]  # of both directions of the encoder together
    bridge_hidden: PositiveInt  # the inner width of the network that scores each token for each head
    dropout: Fraction
    # The loss that pushes the heads apart: the Frobenius norm of A Aᵀ - I for the attention A, or its square.
    penalty: Literal["norm", "squared"] = "norm"
    penalty_weight: NonNegativeFloat = 1.0


class TranslationRecipe(Recipe):
    """How a translator is trained."""

    batch_tokens: PositiveInt  # subwords per batch on its longer side, padding included
    label_smoothing: Fraction = 0.1
    # If set, Muon trains all matrices but the embeddings at this peak rate, and AdamW trains the rest.
    muon_rate: PositiveFloat | None = added_later(None)
    # If set, training scores each batch against this many subwords, and not the whole vocabulary.
    output_sample: PositiveInt | None = added_later(None)
