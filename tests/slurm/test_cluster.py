import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from polyprobe import InputError, studies

SMALL = ["scenarios.targets=[1,2]", "bridge.heads=[10]", "bridge.training.updates=20", "probing.tasks=[Length,Tense]"]
SMALL += ["transformer.training={updates: 900, evaluations: 9}", "compute.device=cpu"]
CLUSTER = ["compute.executor=slurm", "compute.slurm={gpus: 0, cpus: 1, memory_gb: 2, minutes: 10}"]


def tables(study):
    made = studies.training_history(study), studies.translation_scores(study), studies.probing_scores(study)
    return [table.drop(columns=["seconds", "profile"], errors="ignore") for table in made]


def test_a_preempted_study_gives_the_tables_of_a_local_one(slurm, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # equal sums need equal threads
    root = tmp_path / "a store"
    study = studies.load(overrides=SMALL + CLUSTER, store=root)
    with ThreadPoolExecutor() as background:
        running = background.submit(tables, study)
        while not (checkpoints := list(root.glob("translator/*/checkpoint.safetensors"))):
            assert not running.done(), running.result()
            time.sleep(0.1)
        # A job in a higher partition takes the whole node.
        subprocess.run(["sbatch", "--wait", "-p", "urgent", "-c", "2", "-o", "/dev/null", "--wrap", "true"], check=True)
        assert not (checkpoints[0].parent / "manifest.json").exists()
        clustered = running.result()

    log = (slurm / "log").read_text()
    assert "preempted JobId=" in log
    assert len(list((root / ".slurm").glob("*_3_0_log.out"))) == 3  # three arrays of four models
    assert f"{checkpoints[0].parent.name}: going on from update" in (root / ".slurm" / "progress.log").read_text()
    for theirs, ours in zip(clustered, tables(studies.load(overrides=SMALL, store=tmp_path / "local")), strict=True):
        pd.testing.assert_frame_equal(theirs, ours, check_exact=True)


def test_a_refusal_and_a_failed_job_come_back_with_their_cause(slurm, tmp_path, write_catalog):
    with pytest.raises(InputError, match=r"Slurm refused.*nvalid partition"):
        studies.corpus_splits(studies.load(overrides=[*CLUSTER, "compute.slurm.partition=absent"], store=tmp_path))
    with pytest.raises(InputError, match="Parallel files differ in length"):
        studies.corpus_splits(
            studies.load("quick", write_catalog, [*CLUSTER, "scenarios={languages: [de], targets: [1]}"], tmp_path)
        )


@pytest.fixture
def write_catalog(tmp_path):
    for name, text in {
        "en": "One.\nTwo.\n",
        "de": "Eins.\n",
        "c.yaml": "parallel: {name: P, corpora: [{en: en, de: de}]}",
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "c.yaml"
