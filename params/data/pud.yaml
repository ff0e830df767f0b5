# The Parallel Universal Dependencies treebanks: the same 1,000 sentences in eight languages.
# Every file is downloaded from a fixed commit when it is first needed, unless POLYPROBE_DATA has it.
note: >-
  PUD has no training split. Its sentences are divided by their ids, which translations share. The treebanks
  were converted by different people, so their labels do not always agree.
root: ../../downloads
root_variable: POLYPROBE_DOWNLOADS

treebanks:
  - &pud
    name: UD PUD
    credit: Zeman et al. 2017 (the CoNLL 2017 shared task), and the contributors named in each treebank's README
    licence: CC BY-SA 4.0 for Czech and Finnish, and CC BY-SA 3.0 for the others
    language: en
    test: pud/en/en_pud-ud-test.conllu
  - {<<: *pud, language: de, test: pud/de/de_pud-ud-test.conllu}
  - {<<: *pud, language: it, test: pud/it/it_pud-ud-test.conllu}
  - {<<: *pud, language: cs, test: pud/cs/cs_pud-ud-test.conllu}
  - {<<: *pud, language: fi, test: pud/fi/fi_pud-ud-test.conllu}
  - {<<: *pud, language: tr, test: pud/tr/tr_pud-ud-test.conllu}
  - {<<: *pud, language: ar, test: pud/ar/ar_pud-ud-test.conllu}
  - {<<: *pud, language: zh, test: pud/zh/zh_pud-ud-test.conllu}

# The checksums are the files' blob ids in their repositories.
downloads:
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-PUD/f16eba4ae7f3d161870ed320676c5088b8fa476c/en_pud-ud-test.conllu
    folder: pud/en
    checksum: git:f0288b7292bdfebe3eab1bcd012666f5fd83adf0
    local_copy: treebank/pud/en_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_German-PUD/ff80846ae60a0a70fc4d6251ef73e6a483a620ee/de_pud-ud-test.conllu
    folder: pud/de
    checksum: git:4d6d1270d2cb8951738122cd847b99f1b8e8a69a
    local_copy: treebank/pud/de_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Italian-PUD/71d932aa096368331ba2fd9bc906ec8dd853da8e/it_pud-ud-test.conllu
    folder: pud/it
    checksum: git:2bd61e0bcf152df2f1e67cc1d2b64b3febfb132c
    local_copy: treebank/pud/it_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-PUD/f68c66ccd8ab08fa343783a806fed446b905c07e/cs_pud-ud-test.conllu
    folder: pud/cs
    checksum: git:2600b07d25bfcf2e35f11c05a8e4e46aec6a57a7
    local_copy: treebank/pud/cs_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Finnish-PUD/fa2c5ad1df6b18333b29fe87d093051097f36365/fi_pud-ud-test.conllu
    folder: pud/fi
    checksum: git:ed3e66718d56c3f80a156dad1fce3eaca0e8a1b0
    local_copy: treebank/pud/fi_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Turkish-PUD/63a134a087c8475ea832713b960baba8ff2f9401/tr_pud-ud-test.conllu
    folder: pud/tr
    checksum: git:a7d6e034024e0cdcb68e5b776d9efbd2c56b6aee
    local_copy: treebank/pud/tr_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Arabic-PUD/be733f45d21f42d506c62930f806ed2182a5ee3d/ar_pud-ud-test.conllu
    folder: pud/ar
    checksum: git:c9910ddf34196ec5026355809de2e21500b1431b
    local_copy: treebank/pud/ar_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-PUD/2849afd946a8c01b3e9acdf3e7afa8670cf2777d/zh_pud-ud-test.conllu
    folder: pud/zh
    checksum: git:126a653c0bc55838f07e86183bae7842001d06f5
    local_copy: treebank/pud/zh_pud-ud-test.conllu.gz
