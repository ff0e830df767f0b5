"""Work with SentEval (Conneau and Kiela 2018), in both directions.

- **A SentEval script on our probe.** Change its `import senteval` to `from polyprobe import senteval`. `SE` then runs
  the ten probing tasks, and needs no copy of SentEval.
- **Our encoders in the real SentEval.** `toolkit` imports your copy of it, and `callbacks` wraps an encoder as the two
  functions that it asks for.
"""

from polyprobe.senteval import engine
from polyprobe.senteval.engine import SE
from polyprobe.senteval.real_toolkit import callbacks, toolkit

__all__ = ["SE", "callbacks", "engine", "toolkit"]
