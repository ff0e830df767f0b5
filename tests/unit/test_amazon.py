"""Against botocore's Stubber and a stand-in client. The real service has never been called."""

import json
import threading
from types import SimpleNamespace

import boto3
import pandas as pd
import pytest
from botocore.awsrequest import AWSResponse
from botocore.httpsession import URLLib3Session
from botocore.stub import Stubber

from polyprobe import InputError, nli
from polyprobe.nli.backends import amazon

CODES = {"SourceLanguageCode": "en", "TargetLanguageCode": "tr"}


@pytest.fixture
def service():
    client = boto3.client("translate", region_name="eu-west-1", aws_access_key_id="none", aws_secret_access_key="none")
    with Stubber(client) as stubber:
        stubber.backend = amazon.Amazon("tr", 15.0, 1, client)
        stubber.answer = lambda text, result: stubber.add_response(
            "translate_text", {"TranslatedText": result, **CODES}, {"Text": text, **CODES}
        )
        yield stubber
        stubber.assert_no_pending_responses()


def run(backend, journal, premise="One.", hypothesis="Two."):
    return (
        nli.translate(pd.DataFrame({"premise": [premise], "hypothesis": [hypothesis]}), backend, journal, max_cost=1)
        .iloc[0]
        .tolist()
    )


@pytest.fixture
def answering(monkeypatch):
    """Our own client, whose requests get these answers in turn and never leave the process."""
    for name, value in {"ACCESS_KEY_ID": "none", "SECRET_ACCESS_KEY": "none", "DEFAULT_REGION": "eu-west-1"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def make(answers):
        def send(session, request):
            status, body = answers.pop(0)
            return AWSResponse(request.url, status, {}, SimpleNamespace(stream=lambda: [json.dumps(body).encode()]))

        monkeypatch.setattr(URLLib3Session, "send", send)
        return amazon.Amazon("tr", 15.0, 1)

    return make


def translated(text):
    return 200, {"TranslatedText": text, **CODES}


def test_throttling_and_servers_errors_are_retried(answering, tmp_path):
    faults = [(400, {"__type": "TooManyRequestsException"}), (400, {"__type": "RequestTimeout"})]
    faults += [(status, {}) for status in (500, 502, 503, 504)]
    assert run(answering([*faults, translated("Bir."), translated("İki.")]), tmp_path / "journal") == ["Bir.", "İki."]


@pytest.mark.parametrize(("code", "calls"), [("UnsupportedLanguagePairException", 1), ("TooManyRequestsException", 8)])
def test_a_lasting_failure_keeps_what_was_paid_for(answering, tmp_path, code, calls):
    backend = answering([translated("Bir."), *[(400, {"__type": code})] * calls, translated("İki.")])
    with pytest.raises(InputError, match=f"failed on 'Two.'.*{code}"):
        run(backend, tmp_path / "journal")
    assert run(backend, tmp_path / "journal") == ["Bir.", "İki."]


def test_the_limit_is_in_bytes(service, tmp_path):
    word = "é" * 3000  # two of them are 6,001 characters but 12,001 bytes
    service.answer(word, "a")
    service.answer(word, "b")
    assert run(service.backend, tmp_path / "journal", f"{word} {word}", "") == ["a b", ""]
    assert amazon.split_to_fit("a" + "é" * 5000) == ["a" + "é" * 4999, "é"]


def test_concurrency_is_used_and_bounded():
    class Client:
        together = threading.Barrier(3, timeout=20)
        lock = threading.Lock()
        running = 0
        most = 0

        def translate_text(self, Text, **codes):
            with self.lock:
                self.running += 1
                self.most = max(self.most, self.running)
            self.together.wait()
            with self.lock:
                self.running -= 1
            return {"TranslatedText": Text * 2}

    client = Client()
    results = amazon.Amazon("tr", 15.0, 3, client).translate(list("abcdefghi"))
    assert {text: result for part in results for text, result in part.items()} == {c: c * 2 for c in "abcdefghi"}
    assert client.most == 3
