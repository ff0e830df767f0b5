import json
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

from polyprobe import InputError, NotAvailable, text
from polyprobe.text.morphology import parsers
from polyprobe.text.morphology.parsers import Analysis
from polyprobe.text.morphology.stemmer import Stemmer, choose_analysis


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("zemberek"), reason="Zemberek is not installed")
def test_zembereks_lexicon_is_the_one_that_it_reads_itself():
    parsers._import_zemberek()
    from zemberek.morphology.lexicon.root_lexicon import RootLexicon

    def entries(lexicon):
        described = ((item, item.reference_item) for item in lexicon)
        return {item.id_: (item.root, item.attributes, referred and referred.id_) for item, referred in described}

    assert entries(parsers._zemberek_lexicon()) == entries(RootLexicon.get_default())


@pytest.mark.parametrize("name", ["zemberek", "google", "starlang"])
@pytest.mark.slow
def test_the_real_parsers(name):
    root = logging.getLogger()
    before = root.level, list(root.handlers)
    try:
        stemmer = text.stemmer(name)
    except NotAvailable as reason:
        pytest.skip(str(reason))
    assert (root.level, root.handlers) == before
    stems = {
        "gelmedi": "gel",
        "kitabı": "kitap",
        "Işıklarda": "Işık",
        "İzmir’de": "İzmir",
        "xqz": "xqz",
        ",": ",",
        "": "",
    }
    assert stemmer(list(stems)) == list(stems.values())
    assert len(stemmer.analyses(["gelmedi"])[0].suffixes) == 2
    # A cache would hide a parser that remembers, so ask a new parser, in the other order.
    words = ["verecek", "verebilir", "gözlerim", "gözlük", "aldı", "alındı", "ağacı", "ağaç", "Zorbu'da", "Zorbular"]
    assert stemmer(words) == text.stemmer(name)(words[::-1])[::-1]


def test_zemberek_is_imported_without_the_module_that_python_3_13_removed():
    if find_spec("zemberek") is None:
        pytest.skip("zemberek is not installed")
    script = """
import sys
from polyprobe.text.morphology import parsers
sys.modules.pop("typing.io", None)
parsers._import_zemberek().TurkishMorphology
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_choice_does_not_depend_on_the_order_of_analyses():
    name = Analysis("Ada", ("m",), proper=True)
    derived = Analysis("ad", ("a", "m"), derivations=1)
    plain = Analysis("ada", ("m",))
    assert choose_analysis("Adam", [name, derived, plain]) == choose_analysis("Adam", [plain, derived, name]) == plain
    assert choose_analysis("Ada'm", [plain, name]) == name


def test_each_word_type_is_parsed_once(monkeypatch, tmp_path):
    asked = []
    cache = tmp_path / "types.jsonl"

    def parser(word):
        asked.append(word)
        return [Analysis(word[:2], ("de",))]

    monkeypatch.setattr("polyprobe.text.morphology.stemmer._parser", lambda *_: parser)
    stemmer = Stemmer("toy", None, cache, 1)
    assert stemmer(["evde", "atlar", "evde", "."]) + stemmer(["evde"]) == ["ev", "at", "ev", ".", "ev"]
    assert Stemmer("toy", None, cache, 1).analyses(["evde", "."]) == [Analysis("ev", ("de",)), None]
    assert asked == ["evde", "atlar"]
    with pytest.raises(InputError, match="this journal is for"):
        Stemmer("other", None, cache, 1)
    with pytest.raises(InputError, match="Did you mean 'zemberek'"):
        text.stemmer("zembrek")


def test_boun_against_a_stand_in_with_its_published_format(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    answers = {
        "okumadı": "okumadı\n\toku[Verb] mA[Neg] DH[Past] [A3sg]\n\tokuma[Noun] [A3sg] YDH[Verb Past]\n" + "-" * 50,
        "evlik": "evlik\n\tev[Noun] [A3sg] [Pnon] [Nom] lHk[Noun Ness] [A3sg]\n" + "-" * 50,
        "xqz": "xqz\n\txqz[Unknown] \n" + "-" * 50,
    }

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            word = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["textarea"]
            self.send_response(200 if self.path == "/evaluate" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"text": answers.get(word, "")}).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            stemmer = text.stemmer("boun", url=url)
            assert stemmer.analyses(list(answers)) == [
                Analysis("oku", ("mA", "DH")),
                Analysis("ev", ("lHk",)),
                None,
            ]
            with pytest.raises(InputError, match="BOUN's format"):
                stemmer(["başka"])
            with pytest.raises(NotAvailable, match="no BOUN parser answers"):
                text.stemmer("boun", url=f"{url}/wrong")(["ev"])
        finally:
            server.shutdown()
    with pytest.raises(NotAvailable, match="your own server"):
        text.stemmer("boun")
