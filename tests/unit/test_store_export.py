"""Jobs that travel between stores, with a toy study: data, then models, then a score for each model."""

import io
import json
import os
import tarfile
from pathlib import Path
from unittest import mock

import pytest
from filelock import FileLock

from polyprobe import InputError
from polyprobe.cli import main
from polyprobe.errors import AnswersLeftOut, WeightsLeftOut
from polyprobe.formats.left_out import require
from polyprobe.runs import exporting, importing, job_folder
from polyprobe.runs.exporting import export_jobs
from polyprobe.runs.importing import import_jobs
from polyprobe.runs.job import Step, with_needs
from polyprobe.runs.store import Store

SENTENCE = "A heron waits by the weir."


def make_data(workspace):
    (workspace.folder / "text").write_text(SENTENCE)


def train(workspace, data, seed):
    (workspace.folder / "weights.safetensors").write_bytes(os.urandom(16))  # No two runs end alike.
    (workspace.folder / "history").write_text(f"seed {seed}")


def score(workspace, model, task):
    (workspace.folder / "score").write_text((model / "weights.safetensors").read_bytes().hex())
    (workspace.folder / "answers").write_text(SENTENCE)


DATA = Step("data", 1, make_data).job("data")
MODELS = [Step("model", 1, train, scores=("history",)).job(f"model {seed}", data=DATA, seed=seed) for seed in (1, 2)]
SCORE = Step("score", 1, score, scores=("score",))
SCORES = [SCORE.job(f"{task} on {model.label}", model=model, task=task) for model in MODELS for task in "ab"]
JOBS = with_needs(SCORES)


def files_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def results_in(store):
    return {path: content for path, content in files_in(store.root).items() if path.name != "manifest.json"}


@pytest.fixture
def cluster(tmp_path):
    store = Store(tmp_path / "cluster")
    store.run(SCORES)
    return store


@pytest.fixture
def laptop(tmp_path):
    return Store(tmp_path / "laptop" / "store")


@pytest.fixture
def export(cluster, tmp_path):
    def make(content="all"):
        path = tmp_path / f"{content}.export"
        export_jobs(cluster, JOBS, path, content)
        return path

    return make


def members_of(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_a_whole_export_gives_the_same_store_and_can_be_imported_twice(cluster, laptop, export):
    assert import_jobs(laptop.root, export()) == (7, 0, 0)
    assert results_in(laptop) == results_in(cluster)
    assert [laptop.manifest(job) for job in JOBS] == [cluster.manifest(job) for job in JOBS]
    assert import_jobs(laptop.root, export()) == (0, 0, 7)


def test_scores_alone_hold_no_sentence_and_leave_nothing_to_compute(cluster, laptop, export):
    assert any(SENTENCE.encode() in content for content in members_of(export("no-weights")).values())
    assert not any(SENTENCE.encode() in content for content in members_of(export("scores")).values())
    import_jobs(laptop.root, export("scores"))
    assert laptop.pending(SCORES) == []
    assert require(laptop.get(SCORES[0]), "score").read_text() == (cluster.get(SCORES[0]) / "score").read_text()
    with pytest.raises(AnswersLeftOut, match="'a on model 1' was imported without answers"):
        require(laptop.folder(SCORES[0]), "answers")


def test_the_same_scores_give_the_same_file(export):
    first = export("scores").read_bytes()
    assert export("scores").read_bytes() == first


def test_a_model_without_its_weights_is_never_trained_again_under_its_key(cluster, laptop, export):
    import_jobs(laptop.root, export("no-weights"))
    new_score = SCORE.job("c on model 1", model=MODELS[0], task="c")
    with pytest.raises(WeightsLeftOut, match="'model 1' was imported without weights"):
        laptop.get(new_score)

    assert import_jobs(laptop.root, export()) == (0, 2, 5)
    assert results_in(laptop) == results_in(cluster)
    assert (laptop.get(new_score) / "score").read_text() == (cluster.folder(SCORES[0]) / "score").read_text()


def test_a_half_scored_model_stays_behind_and_the_next_machine_finishes_the_study(cluster, laptop, tmp_path):
    (cluster.folder(SCORES[3]) / "manifest.json").unlink()
    assert export_jobs(cluster, JOBS, tmp_path / "first", "scores") == (3, 1, 2)
    import_jobs(laptop.root, tmp_path / "first")
    scores = [(folder / "score").read_text() for folder in laptop.run(SCORES)]
    assert scores[0] == scores[1] == (cluster.folder(SCORES[0]) / "score").read_text()
    assert scores[2] == scores[3] != (cluster.folder(SCORES[2]) / "score").read_text()
    assert export_jobs(laptop, JOBS, tmp_path / "second", "scores") == (6, 0, 0)


@pytest.mark.parametrize("content", ["all", "no-weights", "scores"])
def test_scores_of_another_run_of_the_same_model_are_refused(laptop, export, content):
    laptop.get(MODELS[1])
    before = files_in(laptop.root)
    with pytest.raises(InputError, match=r"'model 2' .* was also trained in this store"):
        import_jobs(laptop.root, export(content))
    assert files_in(laptop.root) == before


def test_an_import_that_meets_a_running_job_is_undone(laptop, export):
    unfinished = laptop.folder(MODELS[0])
    running = laptop.folder(max(SCORES, key=lambda job: job.address))
    for folder in (unfinished, running):
        folder.mkdir(parents=True)
        (folder / "checkpoint").write_text("half way")
    before = files_in(laptop.root)
    with FileLock(running / ".lock"), pytest.raises(InputError, match="A run is computing"):
        import_jobs(laptop.root, export())
    assert files_in(laptop.root) == before
    assert import_jobs(laptop.root, export()).added == 7


def edit_index(change):
    def edit(members):
        index = json.loads(members["export.json"])
        change(index)
        members["export.json"] = json.dumps(index).encode()

    return edit


SCORE_FILE = f"{SCORES[0].address}/score"
DAMAGE = {
    "an altered file": lambda members: members.update({SCORE_FILE: b"0" * 32}),
    "a missing file": lambda members: members.pop(SCORE_FILE),
    "a stray file": lambda members: members.update({".studies/mine.json": b"{}"}),
    "a path that leads out": lambda members: members.update({"../../../outside": b"x"}),
    "a file in place of a folder": lambda members: members.update({f"{SCORE_FILE}/inner": b"x"}),
    "no index": lambda members: members.pop("export.json"),
    "a newer format": edit_index(lambda index: index.update(format=2)),
    "a job twice": edit_index(lambda index: index["jobs"].append(index["jobs"][0])),
    "other inputs": edit_index(lambda index: index["jobs"][1]["manifest"]["inputs"].update(seed=9)),
    "a step that leads out": edit_index(lambda index: index["jobs"][0]["manifest"].update(step="../..", files={})),
    "a name that leads out": edit_index(lambda index: index["jobs"][0]["manifest"].update(left_out={"../x": "0" * 64})),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_is_refused_and_nothing_is_written(laptop, export, tmp_path, damage):
    path = export()
    members = members_of(path)
    DAMAGE[damage](members)
    write_tar(path, members)
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=r"all\.export: "):
        import_jobs(laptop.root, path)
    assert files_in(tmp_path) == before
    assert list(laptop.root.iterdir()) == []


@pytest.mark.parametrize("content", ["all", "scores"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_file_that_was_cut_short_is_refused(laptop, export, content, share):
    path = export(content)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="Nothing was imported"):
        import_jobs(laptop.root, path)


def test_a_missing_file_and_an_empty_store_are_named(laptop, tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        import_jobs(laptop.root, Path("absent"))
    with pytest.raises(InputError, match="nothing to export"):
        export_jobs(laptop, JOBS, tmp_path / "empty")


def test_weights_are_never_replaced_by_none(cluster, export):
    path = export("no-weights")
    before = results_in(cluster)
    (cluster.folder(MODELS[0]) / "history").unlink()
    import_jobs(cluster.root, path)
    assert results_in(cluster) == before
    assert not cluster.manifest(MODELS[0]).get("left_out")


def test_nor_are_those_of_a_job_that_ends_during_the_import(laptop, export, monkeypatch):
    path = export("no-weights")
    laptop.get(DATA)
    read_manifest = job_folder.read_manifest

    def look_and_then_finish(folder):
        found = read_manifest(folder)
        if folder == laptop.folder(MODELS[0]):
            monkeypatch.undo()
            laptop.get(MODELS[0])
        return found

    monkeypatch.setattr(job_folder, "read_manifest", look_and_then_finish)
    with pytest.raises(InputError):
        import_jobs(laptop.root, path)
    assert (laptop.folder(MODELS[0]) / "weights.safetensors").exists()


def killed_in(module, function, work):
    """Do the work in a child, which dies with no cleaning up when it calls this function."""
    child = os.fork()
    if child == 0:
        setattr(module, function, lambda *arguments: os._exit(9))
        work()
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_next_run_removes_what_a_killed_import_or_export_left(cluster, export, tmp_path):
    def leftovers():
        return [*tmp_path.glob(".*"), *cluster.root.glob(".??port-*")]

    path = export()
    for task, module, function, work in [
        ("c", importing, "sha256_of", lambda: import_jobs(cluster.root, path)),
        ("d", exporting, "_add", lambda: export("scores")),
    ]:
        killed_in(module, function, work)
        assert leftovers()
        cluster.get(SCORE.job("", model=MODELS[0], task=task))
        assert not leftovers()


@pytest.mark.parametrize("words", ["--profile laptop export f", "export f --profile laptop"])
def test_the_profile_may_stand_on_either_side_of_export(words):
    with mock.patch("polyprobe.studies.load", side_effect=InputError("stop")) as load:
        main(["store", *words.split()])
    assert load.call_args.args[0] == "laptop"
