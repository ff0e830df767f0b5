# The papers' own data. A file is downloaded from its publisher when a notebook first needs it.
root: ../../downloads
root_variable: POLYPROBE_DOWNLOADS

parallel:
  name: Europarl v7
  credit: the European Parliament; Koehn 2005
  licence: none stated; no known restrictions
  corpora:
    - {en: europarl-v7/cs-en/europarl-v7.cs-en.en, cs: europarl-v7/cs-en/europarl-v7.cs-en.cs}
    - {en: europarl-v7/de-en/europarl-v7.de-en.en, de: europarl-v7/de-en/europarl-v7.de-en.de}
    - {en: europarl-v7/el-en/europarl-v7.el-en.en, el: europarl-v7/el-en/europarl-v7.el-en.el}
    - {en: europarl-v7/fi-en/europarl-v7.fi-en.en, fi: europarl-v7/fi-en/europarl-v7.fi-en.fi}
    - {en: europarl-v7/it-en/europarl-v7.it-en.en, it: europarl-v7/it-en/europarl-v7.it-en.it}

probing:
  - name: SentEval
    credit: Conneau, Kruszewski, Lample, Barrault and Baroni 2018
    licence: the toolkit is BSD; not stated for the data
    files:
      Length: senteval/sentence_length/sentence_length.txt
      WordContent: senteval/word_content/word_content.txt
      Depth: senteval/tree_depth/tree_depth.txt
      BigramShift: senteval/bigram_shift/bigram_shift.txt
      Tense: senteval/past_present/past_present.txt
      SubjectNumber: senteval/subj_number/subj_number.txt
      ObjectNumber: senteval/obj_number/obj_number.txt
      CoordinationInversion: senteval/coordination_inversion/coordination_inversion.txt
      TopConstituents: senteval/top_constituents/top_constituents.txt
      SemanticOddManOut: senteval/odd_man_out/odd_man_out.txt

# The genres whose texts are under CC BY or CC BY-SA.
phrase_treebank:
  name: GUM
  credit: Zeldes 2017, the annotators and each document's author. The phrase trees are parser output.
  licence: annotations CC BY 4.0; texts CC BY and CC BY-SA, by genre
  conllu:
    - gum/*/dep/GUM_academic_*.conllu
    - gum/*/dep/GUM_bio_*.conllu
    - gum/*/dep/GUM_court_*.conllu
    - gum/*/dep/GUM_interview_*.conllu
    - gum/*/dep/GUM_news_*.conllu
    - gum/*/dep/GUM_voyage_*.conllu
  trees:
    - gum/*/const/GUM_academic_*.ptb
    - gum/*/const/GUM_bio_*.ptb
    - gum/*/const/GUM_court_*.ptb
    - gum/*/const/GUM_interview_*.ptb
    - gum/*/const/GUM_news_*.ptb
    - gum/*/const/GUM_voyage_*.ptb

dependency_treebank:
  name: UD English EWT
  credit: Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and the treebank's other contributors
  licence: CC BY-SA 4.0
  train: ewt/train/en_ewt-ud-train.conllu
  dev: ewt/dev/en_ewt-ud-dev.conllu
  test: ewt/test/en_ewt-ud-test.conllu

# NLI-TR's names follow version 1.0's archives, with any version number and in any subfolder.
nli:
  - name: SNLI
    credit: Bowman, Angeli, Potts and Manning 2015; in Turkish by Budur, Özçelik, Güngör and Potts 2020
    licence: CC BY-SA 4.0
    english:
      train: snli/snli_1.0/snli_1.0_train.jsonl
      dev: snli/snli_1.0/snli_1.0_dev.jsonl
      test: snli/snli_1.0/snli_1.0_test.jsonl
    translated:
      train: snli-tr/**/snli_tr_*_train.jsonl
      dev: snli-tr/**/snli_tr_*_dev.jsonl
      test: snli-tr/**/snli_tr_*_test.jsonl
  - name: MultiNLI
    credit: Williams, Nangia and Bowman 2018; in Turkish by Budur, Özçelik, Güngör and Potts 2020
    licence: mixed; see the MultiNLI paper
    english:
      train: multinli/multinli_1.0/multinli_1.0_train.jsonl
      matched: multinli/multinli_1.0/multinli_1.0_dev_matched.jsonl
      mismatched: multinli/multinli_1.0/multinli_1.0_dev_mismatched.jsonl
    translated:
      train: multinli-tr/**/multinli_tr_*_train.jsonl
      matched: multinli-tr/**/multinli_tr_*_dev_matched.jsonl
      mismatched: multinli-tr/**/multinli_tr_*_dev_mismatched.jsonl

human_test:
  name: XNLI
  credit: Conneau, Rinott, Lample, Williams, Bowman, Schwenk and Stoyanov 2018
  licence: CC BY-NC 4.0 (non-commercial)
  trained_on: MultiNLI
  other_translation: xnli-mt/XNLI-MT-1.0/multinli/multinli.train.tr.tsv
  english: &all_languages {dev: xnli/XNLI-1.0/xnli.dev.tsv, test: xnli/XNLI-1.0/xnli.test.tsv}
  translated: *all_languages

# The paper used a tenth of BERTurk's corpus, which its authors were given privately.
pretraining_text:
  name: CC-100 Turkish
  credit: Conneau and others 2020; Wenzek and others 2020; Common Crawl
  licence: Common Crawl's terms of use
  files: [cc-100/tr.txt.xz]

lemmas:
  name: UD Turkish BOUN
  credit: Marşan, Akkurt, Türk, Atmaca, Özateş, Berk, Bedir, Köksal, Öztürk Başaran, Güngör and Özgür
  licence: CC BY-SA 4.0
  files: [boun/tr_boun-ud-test.conllu]

downloads:
  # No published checksum was found for these; the archives' own CRCs are checked.
  - {url: 'https://www.statmt.org/europarl/v7/cs-en.tgz', folder: europarl-v7/cs-en}
  - {url: 'https://www.statmt.org/europarl/v7/de-en.tgz', folder: europarl-v7/de-en}
  - {url: 'https://www.statmt.org/europarl/v7/el-en.tgz', folder: europarl-v7/el-en}
  - {url: 'https://www.statmt.org/europarl/v7/fi-en.tgz', folder: europarl-v7/fi-en}
  - {url: 'https://www.statmt.org/europarl/v7/it-en.tgz', folder: europarl-v7/it-en}
  - {url: 'https://nli-tr.s3.eu-central-1.amazonaws.com/snli_tr_1.1.zip', folder: snli-tr}
  - {url: 'https://nli-tr.s3.eu-central-1.amazonaws.com/multinli_tr_1.1.zip', folder: multinli-tr}
  - {url: 'https://dl.fbaipublicfiles.com/XNLI/XNLI-1.0.zip', folder: xnli}
  - {url: 'https://dl.fbaipublicfiles.com/XNLI/XNLI-MT-1.0.zip', folder: xnli-mt}
  - {url: 'https://data.statmt.org/cc-100/tr.txt.xz', folder: cc-100}
  # These checksums are the ones in TensorFlow Datasets' loaders.
  - url: https://nlp.stanford.edu/projects/snli/snli_1.0.zip
    folder: snli
    checksum: sha256:afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e
  - url: https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip
    folder: multinli
    checksum: sha256:049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822
  # Pinned by commit: GitHub does not promise an archive's bytes.
  - {url: 'https://github.com/amir-zeldes/gum/archive/72ce5ac14978a324c2fd18d49484e65292cbe316.zip', folder: gum}
  # These checksums are the files' blob ids in their publishers' repositories.
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-train.conllu
    folder: ewt/train
    checksum: git:34731d23bafeeff233fdcee18ffc0254b1aa0e28
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-dev.conllu
    folder: ewt/dev
    checksum: git:a994b6990643429070ecc6e236d26ad6a04bfefb
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-test.conllu
    folder: ewt/test
    checksum: git:c59667960ae967636606f47bc35f132a5557ad39
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/sentence_length.txt
    folder: senteval/sentence_length
    checksum: git:9799e50a7579b5b60294b708cedc063aea16f0be
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/word_content.txt
    folder: senteval/word_content
    checksum: git:596d6fc7c624a989342f5aef2fa035d0d84f65b7
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/tree_depth.txt
    folder: senteval/tree_depth
    checksum: git:91567ad524de360c38105afc39d29fb7ef6b5eb8
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/bigram_shift.txt
    folder: senteval/bigram_shift
    checksum: git:1226c0467bd342c92132dd2fd26e54b7bd066bd7
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/past_present.txt
    folder: senteval/past_present
    checksum: git:d11394b28383bb1a8148670e33d39e5fcd326b16
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/subj_number.txt
    folder: senteval/subj_number
    checksum: git:dee5770953ad194ceafc68106bd9c071986c6d2a
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/obj_number.txt
    folder: senteval/obj_number
    checksum: git:c5a6f758f2293d0ed0774de327ff8199322d12ee
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/coordination_inversion.txt
    folder: senteval/coordination_inversion
    checksum: git:281888217fd1ed7faef2c63c5350d2ff1b8e64ce
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/top_constituents.txt
    folder: senteval/top_constituents
    checksum: git:1d00fe9b16f71303af7f0471fa028077f742d8b0
  - url: https://raw.githubusercontent.com/facebookresearch/SentEval/5d6dc117d1ac30357ddaeb7347fb5684e9b87015/data/probing/odd_man_out.txt
    folder: senteval/odd_man_out
    checksum: git:ca1ec154df17e366330c542b48bdca5cfa65bf1c
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Turkish-BOUN/f828b02872123a8dfb336584eab0767c4e55c5f9/tr_boun-ud-test.conllu
    folder: boun
    checksum: git:77fa9e5572e7b30c2b5dd4b30e7eb0c2e59c5370
