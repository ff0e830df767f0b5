"""The encoder of a translator that polyprobe has trained, which is a Transformer or an Attention Bridge."""

from collections.abc import Sequence

import torch
from torch import Tensor

from polyprobe.encoders.batched import BatchedEncoder, Output, Pieces, stack_layers, translation_axis, word_ids
from polyprobe.encoders.editing import Sites
from polyprobe.encoders.language_model import TRANSLATION, LanguageModel, Query
from polyprobe.encoders.protocol import Attended, Tokens
from polyprobe.errors import InputError, suggest
from polyprobe.nmt.bridge import AttentionBridge
from polyprobe.nmt.search import beam_search
from polyprobe.nmt.transformer import Transformer
from polyprobe.nmt.translator import Translator
from polyprobe.nmt.vocabulary import END, pad
from polyprobe.text.subwords import WORD_START, subwords_to_words
from polyprobe.text.written import Written


class TranslatorEncoder(BatchedEncoder):
    """A Transformer gives its embeddings and each of its blocks.

    A bridge gives one layer, its top one. Its attention is the matrix A, as a single head with a row for each bridge
    head. Its sentence vector is the `mean` of the rows of M, or all of them end to end (`flatten`). `nmt.bridge`
    defines A and M.
    """

    def __init__(self, translator: Translator, pooling: str = "mean", subwords: str = "mean") -> None:
        self.translator = translator
        self.network = translator.model
        self.has_final_norm = not translator.bridge_heads
        self.target_languages = translator.languages
        top_layer = translator.shape.encoder_layers
        if translator.bridge_heads:
            architecture = f"bridge-{translator.bridge_heads}"
            layers = [top_layer]
            self._poolings = ("mean", "flatten")
            self.row_labels = [f"head {head}" for head in range(1, translator.bridge_heads + 1)]
        else:
            architecture = "transformer"
            layers = list(range(top_layer + 1))
        super().__init__(f"{architecture} {'+'.join(translator.languages)}", layers, pooling, subwords)

    def segment(self, words: list[str]) -> Pieces:
        subwords_by_word = self.translator.preprocessor.segment(words, self.translator.source)
        tokens = [subword for subwords in subwords_by_word for subword in subwords]
        sizes = [len(subwords) for subwords in subwords_by_word]
        return Pieces(tokens, self.translator.source_vocabulary.ids(tokens), word_ids(sizes))

    def _forward(self, batch: list[Pieces], layers: tuple[int, ...], attention: bool) -> Output:
        source = pad([pieces.ids for pieces in batch]).to(self.translator.device)  # [batch, token]
        model = self.translator.model
        if isinstance(model, AttentionBridge):
            return _run_bridge(model, source, self.pooling, attention)
        assert isinstance(model, Transformer)
        weights_by_block: list[Tensor] = []
        states_by_layer = model.encode(source, attention=weights_by_block if attention else None)
        return stack_layers(states_by_layer, weights_by_block, layers, attention)

    def _embeddings(self) -> Tensor:
        return self.translator.model.get_parameter("source_embedding.weight")

    def untrained_copy(self) -> "TranslatorEncoder":
        trained = self.translator
        untrained_model = Translator(
            trained.shape, trained.bridge_heads, trained.languages, trained.preprocessor, trained.source
        )
        untrained_model.model.to(trained.device)
        return TranslatorEncoder(untrained_model, self.pooling, self.subwords)

    @property
    def sites(self) -> Sites:
        model = self.translator.model
        if not isinstance(model, Transformer):
            return super().sites
        head_outputs = [block.get_submodule("self_attention.output") for block in model.encoder]
        head_count = self.translator.shape.heads  # type: ignore[union-attr]
        return Sites(list(model.encoder), model.encoder_norm, model.width, head_outputs, head_count)

    def language_model(self) -> LanguageModel:
        return _TranslationScorer(self)

    def checked_target(self, language: str) -> str:
        if language not in self.target_languages:
            remedy = suggest(language, self.target_languages)
            raise InputError(f"{self.name} does not translate into '{language}'. {remedy}")
        return language

    @torch.no_grad()
    def decoder_attention(self, words: list[str], language: str | None) -> Attended:
        """Translate by beam search, and then feed the translation to the decoder again to read its attention."""
        translator = self.translator
        pieces = self.checked_pieces(1, words)
        language = self.checked_target(language or translator.languages[0])

        vocabulary = translator.target_vocabularies[language]
        source = pad([pieces.ids]).to(translator.device)  # [1, source]
        with self.editing([pieces]):
            [target_ids] = beam_search(translator.model, source, vocabulary, language, beam=5, length_penalty=1.0)
            target = pad([[vocabulary.tags[language], *target_ids]]).to(translator.device)  # [1, target]
            weights = translator.model.attention(source, target, language)[0]  # [layer, head, target, column]

        if self.row_labels is None:
            columns = Tokens(pieces.tokens, pieces.word_ids, words)
        else:  # A bridge's decoder looks at the bridge heads, so each of them counts as a word.
            columns = Tokens(self.row_labels, list(range(len(self.row_labels))), self.row_labels)
        subwords = vocabulary.pieces(target_ids)
        # Each row is labelled by the token that the decoder chose there. At the last row it chose to end.
        is_special = [False] * len(subwords) + [True]
        return Attended(
            layers=tuple(range(1, len(weights) + 1)),
            attention=weights.cpu().numpy(),
            rows=translation_axis([*subwords, "(end)"], is_special, (WORD_START,), _spell),
            columns=columns,
            outcome=translator.preprocessor.decode(subwords, language),
        )


class _TranslationScorer(LanguageModel):
    kind = TRANSLATION
    encoder: TranslatorEncoder

    def translation_query(self, number: int, source: Written, text: str, language: str | None) -> Query:
        """The source is tokenised as for `Translator.translate`."""
        translator = self.encoder.translator
        language = self.encoder.checked_target(self.target_language(language))
        vocabulary = translator.target_vocabularies[language]
        tokens = translator.preprocessor.encode(source.text, translator.source)
        words = translation_axis(tokens, [False] * len(tokens), (WORD_START,), _spell)
        pieces = Pieces(tokens, translator.source_vocabulary.ids(tokens), words.word_ids)
        ids = vocabulary.ids(translator.preprocessor.encode(text, language))
        return Query(pieces, tuple(enumerate([*ids, END])), (vocabulary.tags[language], *ids), language)

    def _logits(self, batch: Sequence[Query], rows: Tensor, positions: Tensor) -> Tensor:
        model = self.encoder.translator.model
        language = str(batch[0].language)
        source = pad([query.pieces.ids for query in batch]).to(self.encoder.device)
        target = pad([query.target for query in batch]).to(self.encoder.device)
        states, _ = model(source, target, language)  # [batch, target, width]
        return model.logits(states[rows, positions], language)


def _run_bridge(model: AttentionBridge, source: Tensor, pooling: str, attention: bool) -> Output:
    encoding = model.encode(source)
    vectors = encoding.matrix.mean(dim=1) if pooling == "mean" else encoding.matrix.flatten(1)
    return Output(
        states=encoding.states[:, None],  # [batch, 1, token, width]
        attention=encoding.attention[:, None, None] if attention else None,  # [batch, 1, 1, bridge head, token]
        vectors=vectors[:, None],  # [batch, 1, width], or with `flatten` [batch, 1, bridge head × width]
    )


def _spell(subwords: list[str]) -> str:
    """A word of nothing but the mark that starts a word is shown as that mark."""
    return "".join(subwords_to_words(subwords)) or WORD_START
