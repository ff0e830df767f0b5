"""The settings of the training loop."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from polyprobe.settings import Fraction, Section


class Recipe(Section):
    """How one model is trained with AdamW. The length is given either in `updates` or in `epochs`."""

    updates: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    learning_rate: PositiveFloat  # the peak, reached at the end of the warm-up
    warmup: Fraction  # the share of the updates over which the rate rises
    schedule: Literal["linear", "inverse_sqrt"] = "linear"  # how the rate falls afterwards; linear ends at zero
    beta2: Fraction = 0.98  # the decay of Adam's mean of squared gradients
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat = 1.0  # a longer gradient is scaled down to this norm
    accumulate: PositiveInt = 1  # batches per update
    evaluations: PositiveInt = 10  # how many times in a run to evaluate and write a checkpoint
    # auto is bfloat16 on a CUDA device that has it, and fastest is also bfloat16 on a CPU that has it.
    precision: Literal["auto", "fastest", "float32", "bfloat16"] = "auto"

    @model_validator(mode="after")
    def _check_one_length(self) -> Self:
        if [self.updates, self.epochs].count(None) != 1:
            raise ValueError("set either updates or epochs, and the other to null")
        return self
