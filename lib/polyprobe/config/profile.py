"""The schema of a profile, which says how much compute a run takes. docs/settings.md explains each key.

`Profile` is the whole file. The sections that belong to one study are in `marecek`, `budur`, `languages` and `use`.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from polyprobe.config import marecek
from polyprobe.config.budur import NLI
from polyprobe.config.languages import AcrossLanguages, ListedModel
from polyprobe.config.use import Use
from polyprobe.settings import Distinct, Section, added_later


class Slurm(Section):
    """What each job of a Slurm array asks for."""

    partition: str | None = None
    cpu_partition: str | None = None  # for the jobs that ask for no GPU; None sends them to `partition` too
    account: str | None = None
    gpus: NonNegativeInt = 1
    cpus: PositiveInt = 4
    memory_gb: PositiveInt = 32
    minutes: PositiveInt = 1440  # the time limit
    parallel: PositiveInt = 64  # jobs of one array that may run at once
    timeouts: PositiveInt = 20  # how often a job may be restarted at the time limit
    setup: list[str] = []  # shell lines that run first
    options: dict[str, str] = {}  # further sbatch options, by name


class Compute(Section):
    """Where jobs run."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"  # auto tries CUDA, MPS, the CPU
    workers: PositiveInt = 1  # jobs that run at once; there is at least one for each GPU
    notebooks_at_once: PositiveInt = 1  # `polyprobe run` executes so many side by side, and they share the workers
    executor: Literal["local", "slurm"] = "local"
    slurm: Slurm = Slurm()

    def cluster(self) -> Slurm | None:
        """Return the Slurm settings if jobs go to Slurm, and None if they run on this machine."""
        return self.slurm if self.executor == "slurm" else None


class YourModel(Section):
    """The user's own model, which notebook 14 probes."""

    source: Annotated[str, Field(min_length=1)] = "google-bert/bert-base-cased"  # for `encoders.load`, or "tiny:..."
    revision: str | None = added_later(None)  # a branch, tag or commit of `source` on the hub
    others: list[ListedModel] = added_later([])  # further models, which are read and probed in the same way
    layers: Annotated[list[NonNegativeInt], Distinct] | None = None  # 0 is the embeddings, and None is all
    # The next six go to `encoders.load`.
    pooling: Literal["mean", "max", "last", "cls", "flatten"] = "mean"  # from subwords' states to a sentence's vector
    subwords: Literal["mean", "first", "last"] = "mean"  # from subwords' states to a word's state
    language: str | None = None  # the tag that a multilingual model puts on its source, such as tur_Latn
    subword_model: str | None = None  # for OpenNMT-py only
    spacing: Literal["text", "words"] = "text"  # read a sentence as it was written, or with a space before each word
    dtype: Literal["float32", "bfloat16", "float16"] = added_later("float32")  # of the weights
    precision: Literal["float32", "bfloat16"] = "float32"  # of the states; attention and probes stay in float32
    scale: Literal["standard", "none"] = added_later("standard")  # of the probes' features, for any model but ours
    across_papers: bool = True  # whether the notebook also runs its last part, on the profile's own models
    controls: bool = True  # whether it also probes the model untrained, and draws the other controls


class Controls(Section):
    """The checks that the papers do not have, and the thresholds of the verdicts."""

    untrained: Annotated[list[NonNegativeInt], Distinct] = [1, 2, 3]  # the seeds of the untrained models
    # Numbers of targets that get one more model of each shape: trained for equal epochs if the others have equal
    # updates, and the other way round.
    other_budget: list[PositiveInt] = []
    description_length: bool = False  # whether probing tasks are also scored by minimum description length
    bound: PositiveFloat = 1.0  # an effect of fewer points than this does not matter
    shuffles: PositiveInt = 20  # how many times the labels are shuffled for that control
    min_bleu: NonNegativeFloat = 10.0  # needed by every model in each language, for a verdict on translation quality
    verdicts: bool = added_later(True)  # False for a run that is too small for any, whose claims all read "not run"


class Profile(Section):
    """All settings of a run."""

    name: str  # names the report's folder
    data: str  # the catalog, by name or path
    seeds: Annotated[list[NonNegativeInt], Distinct]  # each trains every model once, and seeds its probes
    notebooks: list[PositiveInt] = added_later([])  # the numbers of the notebooks in its report; with none, all
    experiments: list[str] = added_later([])  # the user's own Python files that declare EXPERIMENTS
    compute: Compute
    corpus: marecek.Corpus
    scenarios: marecek.Scenarios
    transformer: marecek.Transformer
    bridge: marecek.Bridge
    decoding: marecek.Decoding
    probing: marecek.Probing
    syntax: marecek.Syntax
    structural: marecek.Structural
    nli: NLI
    your_model: YourModel = YourModel()
    controls: Controls = Controls()
    arms: marecek.Arms | None = added_later(None)
    across_languages: AcrossLanguages = added_later(AcrossLanguages())
    use: Use = added_later(Use())

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        if self.arms is None:
            return self
        languages = self.scenarios.languages
        if len(languages) < 2 or self.scenarios.targets != [1, len(languages)]:
            raise ValueError("arms needs scenarios.targets to be 1 and the number of scenarios.languages")
        if self.transformer.training.epochs is None or self.bridge.training.epochs is None:
            raise ValueError("arms needs the training of both architectures to be given in epochs")
        if self.controls.other_budget or self.transformer.encode_once:
            raise ValueError("arms cannot go with controls.other_budget or transformer.encode_once")
        if self.arms.mixed_seeds and self.scenarios.rotations not in (None, languages):
            raise ValueError("arms.mixed_seeds needs a one-target model for every language, so no scenarios.rotations")
        if self.arms.gate_language not in (self.scenarios.rotations or languages):
            raise ValueError("arms.gate_language must be the target of a one-target scenario")
        if not set(self.arms.primary) <= set(self.probing.tasks):
            raise ValueError("arms.primary must be among probing.tasks")
        return self

    @model_validator(mode="after")
    def _check_layers_exist(self) -> Self:
        layers = self.structural.layers
        if layers is not None and max(layers) > self.transformer.model.encoder_layers:
            raise ValueError("structural.layers may not exceed transformer.model.encoder_layers")
        return self
