"""Follow CONTRIBUTING.md, with the code that it shows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from polyprobe import InputError, data, encoders, probes

ROOT = Path(__file__).parents[2]
PROBE, CELL, ENCODER, READER = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.S)

# Stand-ins for Slurm's commands. sbatch keeps the script that it is given, and starts it as job 7.
SLURM_COMMANDS = {
    "sbatch": """
        cat "$1" >> "$SUBMITTED"
        cp "$1" "$SUBMITTED.running"
        (SLURM_JOB_ID=7 bash "$SUBMITTED.running"; rm "$SUBMITTED.running") > "$SUBMITTED.log" 2>&1 &
        echo Submitted batch job 7""",
    "srun": 'shift 6; exec "$@"',  # its options are --unbuffered --output FILE --error FILE --cpus-per-task=N
    "squeue": 'if [ -e "$SUBMITTED.running" ]; then echo 7; fi',
}
# Plans the study, runs the notebook's cell twice on the cluster, and asks what the store would keep.
USER = """
import json, os, sys
from polyprobe import studies
from polyprobe.experiments.listing import list_jobs
from polyprobe.experiments.usage import contents

ONE_MODEL = ["scenarios.targets=[1]", "transformer.training.updates=3", "compute.workers=1"]
local = studies.load(overrides=ONE_MODEL)
[job] = [job for job in list_jobs(local).jobs if job.step.name == "anisotropy"]
seconds = job.step.cost(job, local.store).seconds
local.store.run(job.needs)

study = studies.load(overrides=[*ONE_MODEL, "compute.executor=slurm"])
submissions = []
for _ in range(2):
    exec(sys.argv[1])
    submissions.append(open(os.environ["SUBMITTED"]).read())
used_by = contents(study.store.root, [local]).set_index("step").used_by["anisotropy"]
model = study.store.folder(job.inputs["model"])
print(json.dumps([seconds, submissions, used_by, cosines.to_dict("list"), str(model)]))
"""


def run_module(source):
    names = {}
    exec(source, names)
    return names


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins for Slurm are shell scripts")
def test_a_probe_in_one_file_is_planned_sent_to_slurm_and_cached(tmp_path):
    shutil.copytree(ROOT / "lib", tmp_path / "lib")
    (tmp_path / "lib" / "polyprobe" / "studies" / "marecek" / "anisotropy.py").write_text(PROBE, "utf-8")
    commands = tmp_path / "bin"
    commands.mkdir()
    for name, script in SLURM_COMMANDS.items():
        (commands / name).write_text(f"#!/bin/sh\n{script}\n")
        (commands / name).chmod(0o755)
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "lib"),
        "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}",
        "SUBMITTED": str(tmp_path / "submitted"),
        "POLYPROBE_STORE": str(tmp_path / "store"),
    }
    result = subprocess.run(
        [sys.executable, "-c", USER, CELL], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    seconds, (first, second), used_by, cosines, model = json.loads(result.stdout.splitlines()[-1])

    assert seconds > 0
    assert first.count("#SBATCH --job-name=polyprobe-anisotropy") == 1
    assert "#SBATCH --gres=gpu:1" in first
    assert second == first  # the second run submitted nothing
    assert used_by.startswith("quick with")
    assert cosines["layer"] == list(encoders.load(model).layers)
    assert all(-1 < cosine < 1 for cosine in cosines["cosine"])


def test_the_probes_measure_by_hand():
    # The three cosines are 0, 1/√2 and 1/√2.
    vectors = np.array([[2.0, 0.0], [0.0, 3.0], [1.0, 1.0]])
    assert run_module(PROBE)["mean_cosine"](vectors) == pytest.approx(np.sqrt(2) / 3)


def test_the_encoder_family_works_with_a_probe_and_does_not_depend_on_the_batch():
    encoder = run_module(ENCODER)["ByteEncoder"]()
    short = ["Kar", "yağıyor"]
    [alone] = encoder.encode([short])
    in_a_batch, _ = encoder.encode([short, ["A", "much", "longer", "sentence", "follows"]])
    assert alone.states.shape == (2, 2, 16)
    np.testing.assert_allclose(in_a_batch.states, alone.states, atol=1e-6)
    assert not np.allclose(encoders.untrained(encoder, seed=5).encode([short])[0].states, alone.states)
    trees = data.examples()
    assert probes.structural(encoder, trees, trees, trees, rank=4, max_epochs=1).layer.tolist() == [0, 1]


def test_the_reader_takes_saved_forms_and_names_a_bad_line(tmp_path):
    read_similarities = run_module(READER)["read_similarities"]
    forms = {
        "plain.tsv": b"It rains.\tIt pours.\t4.5\n",
        "excel.csv": "Ratings\r\nSimilarity;Sentence1;Sentence2\r\n4.5;It rains.;It pours.\r\n".encode("utf-16"),
    }
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content)
        assert read_similarities(tmp_path / name).to_numpy().tolist() == [["It rains.", "It pours.", 4.5]]
    (tmp_path / "bad.tsv").write_text("first\tsecond\tscore\nIt rains.\tIt pours.\thigh\n")
    with pytest.raises(InputError, match=r"bad\.tsv, line 2: the score is 'high'"):
        read_similarities(tmp_path / "bad.tsv")
