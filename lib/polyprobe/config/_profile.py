"""The schema of a profile. docs/settings.md explains each key."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator
from pydantic import PositiveInt as Count

from polyprobe.config._budur import NLI
from polyprobe.config._marecek import Bridge, Corpus, Decoding, Probing, Scenarios, Structural, Syntax, Transformer
from polyprobe.config._sections import Distinct, Section


class Compute(Section):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    workers: Count = 1


class Profile(Section):
    name: str
    data: str
    seeds: Annotated[list[NonNegativeInt], Distinct]
    compute: Compute
    corpus: Corpus
    scenarios: Scenarios
    transformer: Transformer
    bridge: Bridge
    decoding: Decoding
    probing: Probing
    syntax: Syntax
    structural: Structural
    nli: NLI

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        if max(self.structural.layers or [0]) > self.transformer.model.encoder_layers:
            raise ValueError("structural.layers may not exceed transformer.model.encoder_layers")
        return self
