import pytest
import torch

from polyprobe.nmt import Translator
from polyprobe.nmt.settings import BridgeShape, TransformerShape
from polyprobe.text.preprocessor import Preprocessor

TEXT = {
    "en": ["the dogs bark .", "a cat sleeps here .", "it rains on the long road .", "we like the plan ."],
    "de": ["die Hunde bellen .", "eine Katze schläft hier .", "es regnet auf den Weg .", "wir mögen den Plan ."],
    "it": ["i cani abbaiano .", "un gatto dorme qui .", "piove sulla strada .", "ci piace il piano ."],
}


@pytest.fixture(scope="session")
def toy_text():
    return TEXT


@pytest.fixture(scope="session")
def preprocessor():
    return Preprocessor.train({language: [line.split() for line in lines * 2] for language, lines in TEXT.items()}, 60)


@pytest.fixture(scope="session")
def new_translator(preprocessor):
    """Untrained models whose sizes all differ, so that a swapped axis fails."""

    def make(architecture, dropout=0.1, seed=0):
        torch.manual_seed(seed)
        common = {"encoder_layers": 2, "decoder_layers": 2, "width": 24, "dropout": dropout}
        if architecture == "transformer":
            return Translator(TransformerShape(**common, heads=3, feed_forward=40), None, ["de", "it"], preprocessor)
        return Translator(BridgeShape(**common, bridge_hidden=14), 10, ["de", "it"], preprocessor)

    return make


@pytest.fixture(params=["transformer", "bridge"])
def architecture(request):
    return request.param


@pytest.fixture
def write(tmp_path):
    def make(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make
