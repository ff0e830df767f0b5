"""One interface over every model that the probes look at."""

from polyprobe.encoders._protocol import Encoded, Encoder
from polyprobe.encoders._translators import load

__all__ = ["Encoded", "Encoder", "load"]
