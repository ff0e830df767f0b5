# Written into the store by a seeded grammar. Results on it are demonstrations, never evidence.
grammar: {seed: 0, sentences: 5000}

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
nli: {<<: *grammar, language: tr, train: nli/tr-train.jsonl, dev: nli/tr-dev.jsonl, test: nli/tr-test.jsonl}
