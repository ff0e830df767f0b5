"""One interface over every model that the probes look at.

An `Encoder` takes sentences and gives an `Encoded` for each: word states, a sentence vector and, if asked, attention.
`load` opens a model as an encoder, `from_arrays` wraps vectors that were made elsewhere, and `untrained` gives a
control with random weights. `decoder_attention` and `pair_attention` show attention between two sequences.
"""

from polyprobe.encoders.arrays import from_arrays
from polyprobe.encoders.loading import load, untrained
from polyprobe.encoders.protocol import Attended, Encoded, Encoder
from polyprobe.encoders.sequences import decoder_attention, pair_attention

__all__ = ["Attended", "Encoded", "Encoder", "decoder_attention", "from_arrays", "load", "pair_attention", "untrained"]
