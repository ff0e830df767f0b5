"""Translate with Amazon Translate, as the paper did. Credentials and region come from boto3's usual places."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from polyprobe.errors import InputError, NotAvailable

MAX_BYTES = 10_000  # of one request's text; the service counts bytes, although botocore checks characters
_MAX_ATTEMPTS = 8


class Amazon:
    """A `Backend` that makes one call for each sentence. A test may give its own `client` in place of boto3's."""

    name = "Amazon Translate"

    def __init__(self, language: str, price: float, concurrency: int, client: Any = None) -> None:
        self.language = language
        self.price = price
        self._concurrency = concurrency
        self._client = client

    def translate(self, sentences: Sequence[str]) -> Iterator[dict[str, str]]:
        """Yield translations as they arrive, with at most `concurrency` calls under way.

        After a failure or Ctrl-C no new call starts. The calls under way are paid for, so their results are still
        yielded, and only then is the failure raised.
        """
        client = self._connect() if self._client is None else self._client
        waiting = iter(sentences)
        running: dict[Future[str], str] = {}  # each call that is under way, and its sentence
        failure: BaseException | None = None
        with ThreadPoolExecutor(self._concurrency) as pool:
            while True:
                if failure is None:
                    free_slots = self._concurrency - len(running)
                    for sentence in islice(waiting, free_slots):
                        running[pool.submit(self._translate_sentence, client, sentence)] = sentence
                if not running:
                    break
                try:
                    finished = wait(running, return_when=FIRST_COMPLETED).done
                except KeyboardInterrupt as interrupt:
                    failure = interrupt
                    continue

                translations = {}
                for call in finished:
                    sentence = running.pop(call)
                    if call.exception() is None:
                        translations[sentence] = call.result()
                    elif failure is None:
                        failure = call.exception()
                yield translations
        if failure is not None:
            raise failure

    def _connect(self) -> Any:
        try:
            import boto3
            from botocore.config import Config
            from botocore.exceptions import BotoCoreError
        except ImportError:
            raise NotAvailable('boto3 is not installed; in the checkout, run pip install ".[amazon]"') from None
        retries = {"mode": "standard", "total_max_attempts": _MAX_ATTEMPTS}  # after throttling and servers' errors
        config = Config(retries=retries, max_pool_connections=self._concurrency)
        try:
            return boto3.client("translate", config=config)
        except BotoCoreError as error:
            raise InputError(f"Amazon Translate cannot be reached: {error} Run `aws configure`.") from None

    def _translate_sentence(self, client: Any, sentence: str) -> str:
        return " ".join(self._request(client, part) for part in split_to_fit(sentence))

    def _request(self, client: Any, text: str) -> str:
        """Translate a text of at most `MAX_BYTES`. botocore tries again after an error that may pass."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            answer = client.translate_text(Text=text, SourceLanguageCode="en", TargetLanguageCode=self.language)
        except (ClientError, BotoCoreError) as error:
            remedy = "What was translated is kept; mend this and run again."
            raise InputError(f"Amazon Translate failed on {text[:60]!r}: {error}. {remedy}") from None
        return answer["TranslatedText"]


def split_to_fit(text: str) -> list[str]:
    """Cut a text into parts of at most `MAX_BYTES`: at a space where possible, and never inside a character."""
    parts = []
    while len(text.encode()) > MAX_BYTES:
        part = text.encode()[:MAX_BYTES].decode(errors="ignore")  # drops a character that was cut in two
        last_space = part.rfind(" ")
        if last_space > 0:
            part = part[:last_space]
        parts.append(part)
        text = text[len(part) :].lstrip()
    return [*parts, text]
