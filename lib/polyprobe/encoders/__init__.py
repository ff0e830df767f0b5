"""One interface over every model that the probes look at."""

from polyprobe._mistakes import explain_mistakes
from polyprobe.encoders._arrays import from_arrays
from polyprobe.encoders._loading import load, untrained
from polyprobe.encoders._protocol import Attended, Encoded, Encoder
from polyprobe.encoders._sequences import decoder_attention, pair_attention

__all__ = ["Attended", "Encoded", "Encoder", "decoder_attention", "from_arrays", "load", "pair_attention", "untrained"]
explain_mistakes(__name__)
