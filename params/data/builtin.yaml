# Written into the store by a seeded grammar. Results on it are demonstrations, never evidence.
grammar: {seed: 0, sentences: 5000, translated_trees: 250}

parallel:
  <<: &grammar {name: builtin grammar, credit: "polyprobe; the lexicon is model-written", licence: MIT}
  corpora:
    - {en: parallel/cs-en.en, cs: parallel/cs-en.cs}
    - {en: parallel/de-en.en, de: parallel/de-en.de}
    - {en: parallel/el-en.en, el: parallel/el-en.el}
    - {en: parallel/fi-en.en, fi: parallel/fi-en.fi}
    - {en: parallel/it-en.en, it: parallel/it-en.it}
    - {en: parallel/tr-en.en, tr: parallel/tr-en.tr}

probing:
  - <<: *grammar
    trees: [treebank/*.ptb]
    build: [Length, WordContent, Depth, TopConstituents, BigramShift, Tense, SubjectNumber, ObjectNumber,
            SemanticOddManOut, CoordinationInversion]

phrase_treebank: {<<: *grammar, conllu: [treebank/test.conllu], trees: [treebank/test.ptb]}
dependency_treebank: {<<: *grammar, train: treebank/train.conllu, dev: treebank/dev.conllu, test: treebank/test.conllu}

nli:
  - <<: *grammar
    name: Plain
    english:
      train: nli/plain/en-train.jsonl
      dev: nli/plain/en-dev.jsonl
      test: nli/plain/en-test.jsonl
    translated:
      train: nli/plain/tr-train.jsonl
      dev: nli/plain/tr-dev.jsonl
      test: nli/plain/tr-test.jsonl
  - <<: *grammar
    name: Rich
    english:
      train: nli/rich/en-train.jsonl
      dev: nli/rich/en-dev.jsonl
      test: nli/rich/en-test.jsonl
    translated:
      train: nli/rich/tr-train.jsonl
      dev: nli/rich/tr-dev.jsonl
      test: nli/rich/tr-test.jsonl

# No person translated this: it is more of the grammar, and its other translation loses every adverb.
human_test:
  <<: *grammar
  name: Stand-in
  trained_on: Rich
  other_translation: nli/rich/tr-careless.jsonl
  english:
    dev: nli/human/en-dev.jsonl
    test: nli/human/en-test.jsonl
  translated:
    dev: nli/human/tr-dev.jsonl
    test: nli/human/tr-test.jsonl

translator_text: {<<: *grammar, corpora: [{en: parallel/tr-en.en, tr: parallel/tr-en.tr}]}
pretraining_text: {<<: *grammar, files: [parallel/tr-en.tr]}
lemmas: {<<: *grammar, files: [parallel/tr-stems.conllu]}

treebanks:
  - {<<: *grammar, language: en, test: languages/en.conllu}
  - {<<: *grammar, language: cs, test: languages/cs.conllu}
  - {<<: *grammar, language: de, test: languages/de.conllu}
  - {<<: *grammar, language: el, test: languages/el.conllu}
  - {<<: *grammar, language: fi, test: languages/fi.conllu}
  - {<<: *grammar, language: it, test: languages/it.conllu}
  - {<<: *grammar, language: tr, test: languages/tr.conllu}
