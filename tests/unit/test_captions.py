"""The catalog `captions`, and what it needs of the data steps."""

import gzip
import hashlib
import re
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
from loopback import serving

from polyprobe import InputError, studies
from polyprobe.config import load_catalog, load_profile
from polyprobe.config.catalog import Catalog, Download
from polyprobe.config.downloads import locate, locate_one
from polyprobe.experiments.listing import list_needs
from polyprobe.runs.importing import import_jobs
from polyprobe.studies.fetching import list_items
from polyprobe.studies.steps.unseen import read_unseen_trees
from polyprobe.text.words import fingerprint

TEXT = b"A heron waits by the weir.\n"
SCORES = Path(__file__).parents[2] / "reports" / "captions" / "scores.tar.xz"


def test_every_file_has_a_pinned_address_and_a_checksum():
    catalog = load_catalog("captions")
    sources = [item.name for item in list_items(load_profile("captions"), catalog) if "to probe" not in item.name]
    assert sorted(sources) == sorted(download.url for download in catalog.downloads)
    for download in catalog.downloads:
        assert re.search("/[0-9a-f]{40}/", download.url)
        assert download.checksum


def test_the_local_copies_have_those_checksums(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_DATA", str(samples))
    monkeypatch.setenv("POLYPROBE_DOWNLOADS", str(tmp_path))
    catalog = load_catalog("captions")
    assert all((samples / download.local_copy).is_file() for download in catalog.downloads)
    files = [locate_one(catalog, f"{download.folder}/*") for download in catalog.downloads]
    assert [file.name for file in files] == [download.url.rpartition("/")[2] for download in catalog.downloads]


@pytest.fixture
def catalog_with(tmp_path, monkeypatch):
    """A catalog with one download, whose server counts its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(TEXT)))
            self.end_headers()
            self.wfile.write(TEXT)

    def make(local_copy):
        checksum = f"sha256:{hashlib.sha256(TEXT).hexdigest()}"
        download = Download(url=f"{server.url}/a.txt", folder="text", checksum=checksum, local_copy=local_copy)
        return Catalog(name="mine", root=str(tmp_path / "downloads"), downloads=[download]), requests

    requests = []
    monkeypatch.setenv("POLYPROBE_DATA", str(tmp_path))
    with serving(Handler) as server:
        yield make


@pytest.mark.parametrize(
    ("name", "content", "requests_made"),
    [("a.txt", TEXT, 0), ("renamed", TEXT, 0), ("a.txt.gz", gzip.compress(TEXT, mtime=0), 0), ("a.txt", None, 1)],
)
def test_a_local_copy_gives_the_file_that_a_download_gives(catalog_with, write, name, content, requests_made):
    if content:
        write(name, content)
    catalog, requests = catalog_with(name)
    [file] = locate(catalog, "text/a.txt")
    assert (file.name, file.read_bytes(), len(requests)) == ("a.txt", TEXT, requests_made)


@pytest.mark.parametrize(("name", "content"), [("a.txt", b"edited"), ("a.txt.gz", gzip.compress(TEXT, mtime=0)[:-9])])
def test_a_wrong_local_copy_is_refused_and_left_alone(catalog_with, write, name, content):
    copy = write(name, content)
    with pytest.raises(InputError, match=r"checksum|damaged"):
        locate(catalog_with(name)[0], "text/a.txt")
    assert copy.read_bytes() == content


def test_given_splits_are_kept_and_never_trained_on(write, tmp_path):
    pairs = {
        "train": {"Owls hunt.": "Eulen jagen.", "It SNOWS!": "Schnee fällt.", "We rest.": "Wir ruhen.", "Go.": "Geh."},
        "dev": {"We pause.": "Wir ruhen.", "Come in.": "Herein."},
        "test": {"It snows.": "Es schneit.", "Come in!": "Komm herein."},
    }
    for split, german_of in pairs.items():
        write(f"{split}.en", "\n".join(german_of))
        write(f"{split}.de", "\n".join(german_of.values()))
    files = {split: f"{{en: {split}.en, de: {split}.de}}" for split in pairs}
    entry = "parallel: {{name: Mine, corpora: [{train}], dev: {dev}, test: {test}}}".format(**files)
    catalog = write("mine.yaml", f"root: .\n{entry}")
    study = studies.load("quick", catalog, "scenarios={languages: [de], targets: [1]}", store=tmp_path / "store")

    english = studies.corpus_splits(study).groupby("split").en.agg(sorted).to_dict()
    assert english == {"train": ["Go.", "Owls hunt."], "dev": ["We pause."], "test": ["Come in!", "It snows."]}
    assert studies.intersection(study).loc[0, ["lines", "repeated", "kept", "used"]].tolist() == [4, 2, 2, 2]


def test_a_tree_of_a_corpus_sentence_is_left_out_however_it_is_tokenised(write, tmp_path):
    pd.DataFrame({"en": ["Owls (two) don't sing."]}).to_parquet(tmp_path / "corpus.parquet")
    seen = "(S (N owls) (X -LRB-) (N two) (X -RRB-) (V do) (X n't) (V sing))"
    trees = write("trees.ptb", f"{seen}\n(S (N Owls) (V sing))")
    assert [tree.leaves() for tree, _ in read_unseen_trees([trees], tmp_path)] == [["Owls", "sing"]]
    assert len(list(read_unseen_trees([trees], None))) == 2


@pytest.mark.slow
def test_no_probing_sentence_is_in_multi30k_and_each_is_tested_once(samples, tmp_path, write, monkeypatch):
    monkeypatch.setenv("POLYPROBE_DATA", str(samples))
    monkeypatch.setenv("POLYPROBE_DOWNLOADS", str(tmp_path))
    training_text = gzip.decompress((samples / "parallel/multi30k/train.en.gz").read_bytes()).decode()
    trained_on = set(map(fingerprint, training_text.splitlines()))
    overlaps = {}
    for unseen in ("false", "true"):
        source = f"{{name: SNLI, build: [Length], trees: [snli-parses/train/*.gz], unseen: {unseen}}}"
        catalog = write("mine.yaml", f"extends: captions\nprobing: [{source}]")
        task = studies.probing_task(studies.load("captions-demo", catalog, store=tmp_path / "store"), "Length")
        overlaps[unseen] = task.sentence.map(fingerprint).isin(trained_on).sum()
    assert overlaps["false"] > 0
    assert overlaps["true"] == 0
    assert task.cv_fold.nunique() == 5
    assert task.source.is_unique


@pytest.mark.slow
def test_the_committed_scores_are_the_studys_and_remake_the_published_arms(samples, tmp_path, monkeypatch):
    """The scores cost hours of training, and a changed key would strand them."""
    monkeypatch.setenv("POLYPROBE_DATA", str(samples))
    monkeypatch.setenv("POLYPROBE_DOWNLOADS", str(tmp_path / "downloads"))
    catalog = load_catalog("captions")
    for download in catalog.downloads:
        locate(catalog, f"{download.folder}/*")
    # A run finds too few sentences for this task. A list of jobs builds no task, and so has to be told.
    tasks = [task for task in load_profile("captions").probing.tasks if task != "CoordinationInversion"]
    study = studies.load("captions", overrides=[f"probing.tasks=[{', '.join(tasks)}]"], store=tmp_path / "store")

    imported = import_jobs(study.store.root, SCORES)
    found = [job for job in list_needs(study).jobs if study.store.manifest(job)]
    assert len(found) == imported.added > 0

    remade = studies.arms(studies.load("captions", overrides="compute.workers=1", store=study.store.root)).comparisons
    published = pd.read_csv(SCORES.parent / "csv/08-the-arms-compared-in-points-with-95-intervals.csv")
    interval = ["effect", "low", "high"]
    assert remade[interval].to_numpy() == pytest.approx(published[interval].to_numpy(), abs=0.006)
