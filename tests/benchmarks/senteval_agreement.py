"""Our sentence probe against the real SentEval: one script, the same BERT features, three tasks, three seeds."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from peers import copy_of, samples, sentence_vectors

from polyprobe import senteval, studies

TASKS = {"BigramShift": "bigram_shift", "Depth": "tree_depth", "SubjNumber": "subj_number"}
SIZES = ["probing.sizes.train=6000", "probing.sizes.dev=1500", "probing.sizes.test=2500"]

if __name__ == "__main__":
    copy, rows = copy_of("POLYPROBE_SENTEVAL", "facebookresearch/SentEval"), []
    study = samples("quick", *SIZES)
    with tempfile.TemporaryDirectory() as folder, senteval.toolkit(copy) as real:
        (Path(folder) / "probing").mkdir()
        for name, file in TASKS.items():
            task = studies.probing_task(study, name.replace("Subj", "Subject"))
            lines = (
                task.split.map({"train": "tr", "dev": "va", "test": "te"}) + "\t" + task.label + "\t" + task.sentence
            )
            (Path(folder) / "probing" / f"{file}.txt").write_text("\n".join(lines) + "\n", "utf-8")
            vectors = dict(zip(task.sentence, sentence_vectors([text.split() for text in task.sentence]), strict=True))

            def batcher(params, batch, vectors=vectors):
                return np.stack([vectors[" ".join(words)] for words in batch])

            for seed in (1, 2, 3):
                params = {"task_path": folder, "seed": seed, "classifier": {"nhid": 50, "dropout": 0.1}}
                for tool, module in {"SentEval": real, "polyprobe": senteval}.items():
                    rows.append({"task": name, "tool": tool, **module.engine.SE(params, batcher).eval(name)})
                    print(rows[-1], flush=True)
    table = pd.DataFrame(rows).pivot_table("acc", ["task", "ntest"], "tool", ["mean", "min", "max"])
    table["mean", "difference"] = table["mean", "polyprobe"] - table["mean", "SentEval"]
    print(table.round(2).to_string())
    raise SystemExit(bool((table["mean", "difference"].abs() > 2).any()))
