# Real, openly available files that stand in for the papers' data. Results on them cannot be compared with
# published numbers. docs/data.md lists where each comes from.
note: >-
  These files are a cleaned selection of open data, partly from third parties' copies; docs/data.md lists their sources.
  They lack the papers' training sets, which the catalog "official" downloads. For Mareček et al., the Bible stands in
  for Europarl and X-Probe for SentEval. For Budur et al., an evaluation fold stands in for each training set. No figure
  here can be set against a published one, and a verdict here neither confirms nor refutes a paper.
root: ../../../shared/data
root_variable: POLYPROBE_DATA

# With these, the scores of the profile `turkish` can be imported and read on a machine that lacks the files.
checksums:
  nli/multinli/multinli_1.0_dev_matched.csv.gz: 426643b610293fa06f2119fdff261d31329f261f5475948562aa2ab9f3ba62ca
  nli/multinli/multinli_1.0_dev_mismatched.csv.gz: a1113368d96f1bb2dde60d6f87860e5864e6c70e917891ef180a368794e5185f
  nli/multinli_tr/multinli_tr_1.0_dev_matched.jsonl.gz: dec55e40125c5c109e24e702e50bb3f0651acb28650e0d4efcac6b3f1d27fc95
  nli/multinli_tr/multinli_tr_1.0_dev_mismatched.jsonl.gz: f350c495c4e6eb2c163922a034aa262dcf1dd9e76bcfb1ad8b4ef311171b69cd
  nli/xnli/en/test.jsonl.gz: d2dbffecbf24ca4e3d3a1a49d350c9b9709d317afead1fb127b8913d4f824823
  nli/xnli/tr/test.jsonl.gz: fe2d9a7589577556cd2c21c786b149621a0165a2310cd98cc823b4ab89686548

parallel:
  name: Bible
  credit: >-
    New Heart English Bible; Bible kralická 1613; Elberfelder 1905; Vamvas 1850; Pyhä Raamattu 1933/1938; Diodati 1649
  licence: public domain (not stated for the Italian)
  corpora:
    - en: parallel/bible/bible.en.gz
      cs: parallel/bible/bible.cs.gz
      de: parallel/bible/bible.de.gz
      el: parallel/bible/bible.el.gz
      fi: parallel/bible/bible.fi.gz
      it: parallel/bible/bible.it.gz

second_test:
  name: Europarl sample
  credit: the European Parliament; Koehn 2005; subset by Bugliarello, Mielke, Anastasopoulos, Cotterell and Okazaki 2020
  licence: none stated; no known restrictions
  corpora:
    - en: parallel/europarl/test.en.gz
      cs: parallel/europarl/test.cs.gz
      de: parallel/europarl/test.de.gz
      el: parallel/europarl/test.el.gz
      fi: parallel/europarl/test.fi.gz
      it: parallel/europarl/test.it.gz

probing:
  - name: X-Probe
    credit: Ravishankar, Øvrelid and Velldal 2019; Wikipedia's contributors
    licence: not stated; Wikipedia's text is CC BY-SA
    files:
      Length: probing/xprobe-en/sentence_length
      WordContent: probing/xprobe-en/word_content
      Depth: probing/xprobe-en/tree_depth
      BigramShift: probing/xprobe-en/bigram_shift
      Tense: probing/xprobe-en/past_present
      SubjectNumber: probing/xprobe-en/subj_number
      ObjectNumber: probing/xprobe-en/obj_number
      CoordinationInversion: probing/xprobe-en/coordination_inversion
  - name: SNLI parses
    credit: Bowman, Angeli, Potts and Manning 2015. The trees are the Stanford Parser's.
    licence: CC BY-SA 4.0
    trees: [nli/snli/snli_1.0_*.jsonl.gz]
    build: [TopConstituents, SemanticOddManOut]

phrase_treebank:
  name: GUM
  credit: Zeldes 2017, the annotators and each document's author. The phrase trees are parser output.
  licence: annotations CC BY 4.0; texts CC BY and CC BY-SA, by genre
  conllu: [treebank/gum/gum-dev.conllu.gz, treebank/gum/gum-test.conllu.gz]
  trees: [treebank/gum/gum-dev.ptb.gz, treebank/gum/gum-test.ptb.gz]

dependency_treebank:
  name: UD English EWT
  credit: Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and the treebank's other contributors
  licence: CC BY-SA 4.0
  train: treebank/ewt/en_ewt-ud-train.conllu.gz
  dev: treebank/ewt/en_ewt-ud-dev.conllu.gz
  test: treebank/ewt/en_ewt-ud-test.conllu.gz

# With no train fold, the first fold is split by premise.
nli:
  - name: SNLI
    credit: Bowman, Angeli, Potts and Manning 2015; in Turkish by Budur, Özçelik, Güngör and Potts 2020
    licence: CC BY-SA 4.0
    english:
      dev: nli/snli/snli_1.0_dev.jsonl.gz
      test: nli/snli/snli_1.0_test.jsonl.gz
    translated:
      dev: nli/snli_tr/snli_tr_1.0_dev.jsonl.gz
      test: nli/snli_tr/snli_tr_1.0_test.jsonl.gz
  - name: MultiNLI
    credit: Williams, Nangia and Bowman 2018; in Turkish by Budur, Özçelik, Güngör and Potts 2020
    licence: mixed; see the MultiNLI paper
    english:
      matched: nli/multinli/multinli_1.0_dev_matched.csv.gz
      mismatched: nli/multinli/multinli_1.0_dev_mismatched.csv.gz
    translated:
      matched: nli/multinli_tr/multinli_tr_1.0_dev_matched.jsonl.gz
      mismatched: nli/multinli_tr/multinli_tr_1.0_dev_mismatched.jsonl.gz

human_test:
  name: XNLI
  credit: Conneau, Rinott, Lample, Williams, Bowman, Schwenk and Stoyanov 2018
  licence: CC BY-NC 4.0 (non-commercial)
  trained_on: MultiNLI
  other_translation: nli/xnli/tr/train.jsonl.gz
  paired: false
  english: {dev: nli/xnli/dev-en.tsv.gz, test: nli/xnli/en/test.jsonl.gz}
  translated: {dev: nli/xnli/dev-tr.tsv.gz, test: nli/xnli/tr/test.jsonl.gz}

translator_text:
  name: Tatoeba
  credit: the contributors of Tatoeba
  licence: CC BY 2.0 FR, as others report it
  corpora: [{en: turkish/tatoeba/val.en.gz, tr: turkish/tatoeba/val.tr.gz}]

pretraining_text:
  name: Turkish Tatoeba and Wikipedia
  credit: the contributors of Tatoeba; Altinok 2023, the Kuzgunlar NER data set and Wikipedia's contributors
  licence: CC BY 2.0 FR, as others report it; CC BY-SA 4.0
  files: [turkish/text/tatoeba.txt.gz, turkish/text/wikipedia.txt.gz]

lemmas:
  name: UD Turkish BOUN
  credit: Marşan, Akkurt, Türk, Atmaca, Özateş, Berk, Bedir, Köksal, Öztürk Başaran, Güngör and Özgür
  licence: CC BY-SA 4.0
  files: [turkish/ud/tr_boun-ud-test.conllu.gz]
