"""The official catalog against a loopback server, with small archives laid out as the publishers' are."""

import hashlib
import io
import json
import lzma
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from loopback import serving

from polyprobe import InputError, NotAvailable, studies
from polyprobe.config import _transfer, load_catalog
from polyprobe.config.catalog import Catalog, Download
from polyprobe.config.downloads import locate
from polyprobe.studies.steps.pretraining import text_job
from polyprobe.studies.steps.treebanks import dependency_job, read_sentences

CONLLU = "1\tDogs\t_\tNOUN\t_\t_\t2\t_\t_\t_\n2\tbark\t_\tVERB\t_\t_\t0\t_\t_\t_\n\n"


def tgz(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(_transfer, "_FIRST_PAUSE_SECONDS", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            body = served.files.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + served.missing_bytes))
            self.end_headers()
            self.wfile.write(body or b"")

    with serving(Handler) as served:
        served.files, served.requests, served.missing_bytes = {}, [], 0
        yield served


def publisher_file(path):
    name = Path(path).name
    if name.endswith("-en.tgz"):
        sides = {side: "".join(f"{side} {n}\n" for n in range(12)) for side in ("en", name[:2])}
        return tgz({f"europarl-v7.{name[:5]}.{side}": text for side, text in sides.items()})
    if "/gum/" in path:
        genres = ("academic", "bio", "court", "interview", "news", "voyage", "reddit")
        kinds = {"dep/{}.conllu": CONLLU, "const/{}.ptb": "(ROOT (S (NNS Dogs) (VBP bark)))"}
        return zipped(
            {f"gum-{name[:-4]}/{kind.format(f'GUM_{g}_x')}": text for g in genres for kind, text in kinds.items()}
        )
    if "nli_" in name:
        stem, labels = name.removesuffix(".zip"), ("entailment", "neutral", "contradiction")
        folds = ("train", "dev", "test") if stem.startswith("snli") else ("train", "dev_matched", "dev_mismatched")
        folder = "" if "_tr_" in stem else f"{stem}/"
        pairs = {
            f: "\n".join(json.dumps({"sentence1": f, "sentence2": stem, "gold_label": x}) for x in labels)
            for f in folds
        }
        return zipped(
            {f"{folder}{stem}_{f}.jsonl": text for f, text in pairs.items()} | {f"__MACOSX/._{stem}_train.jsonl": ""}
        )
    if name == "XNLI-1.0.zip":
        rows = "language\tgold_label\tsentence1\tsentence2\n" + "".join(
            f"{c}\tneutral\t{c}\tb\n" for c in ("de", "en", "tr")
        )
        return zipped({f"XNLI-1.0/xnli.{fold}.tsv": rows for fold in ("dev", "test")})
    if name == "XNLI-MT-1.0.zip":
        return zipped({"XNLI-MT-1.0/multinli/multinli.train.tr.tsv": 'premise\thypo\tlabel\n" a\tb\tcontradictory\n'})
    if name.endswith(".xz"):
        return lzma.compress(b"bir belge\n\n" * 100)
    return (
        CONLLU
        if name.endswith(".conllu")
        else "".join(f"{s}\t{c}\t{s} {c}\n" for s in ("tr", "va", "te") for c in "ab")
    ).encode()


@pytest.mark.slow
def test_every_role_of_the_official_catalog(server, tmp_path, write):
    downloads = []
    for download in load_catalog("official").downloads:
        path = urlsplit(download.url).path
        server.files[path] = publisher_file(path)
        downloads.append({"url": server.url + path, "folder": download.folder})
    catalog = write("mirror.yaml", json.dumps({"extends": "official", "root": "files", "downloads": downloads}))
    changes = ["corpus={dev: 2, test: 2}", "syntax.trees=[treebank]", "probing.sizes={min_train: 2, min_test: 2}"]
    changes += ["compute.workers=1", "nli.morphology={parsers: [], keep_suffixes: []}"]
    for _ in range(2):
        study = studies.load("paper", catalog, changes, tmp_path / "store")
        assert studies.corpus_splits(study).shape == (12, 7)
        assert studies.probing_tasks(study).status.tolist() == ["run"] * 10
        assert [sentence.spans for sentence in studies.parsed_sentences(study)] == [{(0, 1)}] * 6
        for split in ("train", "dev", "test"):
            assert read_sentences(study.store.get(dependency_job(study, split, None)))[0].heads == [2, 0]
        assert studies.nli_splits(study).used.tolist() == [3] * 6
        assert len(studies.translation_checks(study)) == 18
        assert studies.human_splits(study).used.tolist() == [3, 1, 1, 1, 1, 1]
        assert studies.parser_statistics(study).parser.tolist() == ["No parser"]
        assert len(list(study.store.get(text_job(study)).glob("shard-*"))) == 30
    assert sorted(server.requests) == sorted(server.files)


def one_download(server, root, name, checksum=None):
    return Catalog(
        name="mine", root=str(root), downloads=[Download(url=f"{server.url}/{name}", folder="set", checksum=checksum)]
    )


# The second is what `git hash-object` prints for this content.
@pytest.mark.parametrize(
    "checksum", ["sha256:" + hashlib.sha256(b"hello\n").hexdigest(), "git:ce013625030ba8dba906f756967f9e9ca394464a"]
)
def test_a_wrong_file_is_refused_and_the_next_run_mends_it(server, tmp_path, checksum):
    catalog, server.files["/a.txt"] = one_download(server, tmp_path, "a.txt", checksum), b"other\n"
    with pytest.raises(InputError, match="the checksum is"):
        locate(catalog, "set/a.txt")
    server.files["/a.txt"] = b"hello\n"
    assert locate(catalog, "set/a.txt")[0].read_bytes() == b"hello\n"


def test_a_cut_download_makes_no_folder_and_a_file_placed_by_hand_is_used(server, tmp_path):
    catalog, archive = one_download(server, tmp_path, "a.tgz"), tgz({"a.txt": "text"})
    server.files["/a.tgz"], server.missing_bytes = archive[:40], len(archive) - 40
    with pytest.raises(NotAvailable, match=r"Could not download .*/a.tgz .*save it as .*a.tgz"):
        locate(catalog, "set/a.txt")
    assert not (tmp_path / "set").exists()
    server.requests.clear()
    (tmp_path / "a.tgz").write_bytes(archive)
    assert locate(catalog, "set/a.txt")[0].read_text() == "text"
    assert (tmp_path / "a.tgz").exists()
    assert server.requests == []
    assert sorted(path.name for path in tmp_path.iterdir() if path.suffix != ".lock") == ["a.tgz", "set"]


@pytest.mark.parametrize(
    "archive", [tgz({"a.txt": "text"})[:-4], tgz({"../out.txt": "text"}), b"<html>"], ids=["cut", "escapes", "html"]
)
def test_bad_archives_unpack_nothing(server, tmp_path, archive):
    server.files["/a.tgz"] = archive
    with pytest.raises(InputError, match="damaged or unsafe"):
        locate(one_download(server, tmp_path, "a.tgz"), "set/a.txt")
    assert not list(tmp_path.rglob("*.txt"))


@pytest.mark.parametrize("wrong", [lzma.compress(b"text\n")[:-9], b"<html>"], ids=["cut", "html"])
def test_a_compressed_file_with_no_checksum_is_checked_and_the_next_run_mends_it(server, tmp_path, wrong):
    catalog, server.files["/a.xz"] = one_download(server, tmp_path, "a.xz"), wrong
    with pytest.raises(InputError, match="damaged or unsafe"):
        locate(catalog, "set/a.xz")
    server.files["/a.xz"] = lzma.compress(b"text\n")
    assert lzma.decompress(locate(catalog, "set/a.xz")[0].read_bytes()) == b"text\n"


def test_with_no_network_the_error_says_what_to_get_and_where_to_put_it(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(NotAvailable, match=f"Could not download {server.url}/a.zip .* save it as {tmp_path}/a.zip"):
        locate(one_download(server, tmp_path, "a.zip"), "set/a.txt")
