# Treebanks for subject-verb agreement in four languages, and three published sets of minimal pairs.
# Every file is downloaded from a fixed commit when it is first needed, unless POLYPROBE_DATA has it.
note: >-
  In each language, the edits and the probe are fitted to PUD, and the pairs come from the dev and test files of a
  larger treebank. The features of German GSD are automatic.
root: ../../downloads
root_variable: POLYPROBE_DOWNLOADS

treebanks:
  - name: UD English EWT and PUD
    credit: Zeman et al. 2017, and the contributors named in each treebank's README
    licence: CC BY-SA 4.0, and CC BY-SA 3.0 for PUD
    language: en
    train: pud/en/en_pud-ud-test.conllu
    dev: ud/en_ewt-dev/en_ewt-ud-dev.conllu
    test: ud/en_ewt-test/en_ewt-ud-test.conllu
  - name: UD German GSD and PUD
    credit: Zeman et al. 2017, and the contributors named in each treebank's README
    licence: CC BY-SA 4.0, and CC BY-SA 3.0 for PUD
    language: de
    train: pud/de/de_pud-ud-test.conllu
    dev: ud/de_gsd-dev/de_gsd-ud-dev.conllu
    test: ud/de_gsd-test/de_gsd-ud-test.conllu
  - name: UD Czech CAC and PUD
    credit: Zeman et al. 2017, and the contributors named in each treebank's README
    licence: CC BY-SA 4.0
    language: cs
    train: pud/cs/cs_pud-ud-test.conllu
    dev: ud/cs_cac-dev/cs_cac-ud-dev.conllu
    test: ud/cs_cac-test/cs_cac-ud-test.conllu
  - name: UD Finnish TDT and PUD
    credit: Zeman et al. 2017, and the contributors named in each treebank's README
    licence: CC BY-SA 4.0
    language: fi
    train: pud/fi/fi_pud-ud-test.conllu
    dev: ud/fi_tdt-dev/fi_tdt-ud-dev.conllu
    test: ud/fi_tdt-test/fi_tdt-ud-test.conllu

minimal_pairs:
  - name: BLiMP
    credit: Warstadt, Parrish, Liu, Mohananey, Peng, Wang and Bowman 2020
    licence: CC BY 4.0
    files: ["blimp/*/data/*.jsonl"]
  - &clams
    name: CLAMS English
    credit: Mueller, Nicolai, Petrou-Zeniou, Talmina and Linzen 2020; Marvin and Linzen 2018
    licence: Apache-2.0
    files: ["clams/*/en_evalset/*.txt"]
  - <<: *clams
    name: CLAMS German
    files: ["clams/*/de_evalset/*.txt"]
  - <<: *clams
    name: CLAMS French
    files: ["clams/*/fr_evalset/*.txt"]
  - name: TurBLiMP
    credit: Başar, Padovani, Jumelet and Bisazza 2025
    licence: CC BY 4.0
    files:
      - turblimp/anaphor_agreement/augmented_anaphor_agreement.csv
      - turblimp/argument_structure_ditransitive/augmented_argument_structure_ditransitive.csv
      - turblimp/argument_structure_transitive/augmented_argument_structure_transitive.csv
      - turblimp/binding/augmented_binding.csv
      - turblimp/determiners/augmented_determiners.csv
      - turblimp/ellipsis/augmented_ellipsis.csv
      - turblimp/irregular_forms/augmented_irregular_forms.csv
      - turblimp/island_effects/augmented_island_effects.csv
      - turblimp/nominalization/augmented_nominalization.csv
      - turblimp/npi_licensing/augmented_npi_licensing.csv
      - turblimp/passives/augmented_passives.csv
      - turblimp/quantifiers/augmented_quantifiers.csv
      - turblimp/relative_clauses/augmented_relative_clauses.csv
      - turblimp/scrambling/augmented_scrambling.csv
      - turblimp/subject_verb_agreement/augmented_subject_verb_agreement.csv
      - turblimp/suspended_affixation/augmented_suspended_affixation.csv

# The checksums are the files' blob ids in their repositories. GitHub promises none for an archive.
downloads:
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-PUD/f16eba4ae7f3d161870ed320676c5088b8fa476c/en_pud-ud-test.conllu
    folder: pud/en
    checksum: git:f0288b7292bdfebe3eab1bcd012666f5fd83adf0
    local_copy: treebank/pud/en_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-dev.conllu
    folder: ud/en_ewt-dev
    checksum: git:a994b6990643429070ecc6e236d26ad6a04bfefb
    local_copy: treebank/ewt/en_ewt-ud-dev.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-test.conllu
    folder: ud/en_ewt-test
    checksum: git:c59667960ae967636606f47bc35f132a5557ad39
    local_copy: treebank/ewt/en_ewt-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_German-PUD/ff80846ae60a0a70fc4d6251ef73e6a483a620ee/de_pud-ud-test.conllu
    folder: pud/de
    checksum: git:4d6d1270d2cb8951738122cd847b99f1b8e8a69a
    local_copy: treebank/pud/de_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_German-GSD/297fcf350481058d0737a27f0f8fd03b2eadd67a/de_gsd-ud-dev.conllu
    folder: ud/de_gsd-dev
    checksum: git:27d148550b267edfbfbf832759d6dde3b6d4488c
    local_copy: treebank/ud/de_gsd-ud-dev.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_German-GSD/297fcf350481058d0737a27f0f8fd03b2eadd67a/de_gsd-ud-test.conllu
    folder: ud/de_gsd-test
    checksum: git:93e8f95c5cdb44facb7a051525168edc38df4724
    local_copy: treebank/ud/de_gsd-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-PUD/f68c66ccd8ab08fa343783a806fed446b905c07e/cs_pud-ud-test.conllu
    folder: pud/cs
    checksum: git:2600b07d25bfcf2e35f11c05a8e4e46aec6a57a7
    local_copy: treebank/pud/cs_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CAC/a89ca01ff717f05692bbf5e70e8e781b5990cc53/cs_cac-ud-dev.conllu
    folder: ud/cs_cac-dev
    checksum: git:861ec3a61a6d59349b140fc7d12a2b1ebae1064a
    local_copy: treebank/ud/cs_cac-ud-dev.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CAC/a89ca01ff717f05692bbf5e70e8e781b5990cc53/cs_cac-ud-test.conllu
    folder: ud/cs_cac-test
    checksum: git:e1e69afe9fd6b8a8e7e91c99e3e6b2b3642742a7
    local_copy: treebank/ud/cs_cac-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Finnish-PUD/fa2c5ad1df6b18333b29fe87d093051097f36365/fi_pud-ud-test.conllu
    folder: pud/fi
    checksum: git:ed3e66718d56c3f80a156dad1fce3eaca0e8a1b0
    local_copy: treebank/pud/fi_pud-ud-test.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Finnish-TDT/5e3a88a671ea673fa330e10cc59f54da587a95a7/fi_tdt-ud-dev.conllu
    folder: ud/fi_tdt-dev
    checksum: git:acba0d796f72c736eba59b923234743f131f8ce6
    local_copy: treebank/ud/fi_tdt-ud-dev.conllu.gz
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Finnish-TDT/5e3a88a671ea673fa330e10cc59f54da587a95a7/fi_tdt-ud-test.conllu
    folder: ud/fi_tdt-test
    checksum: git:e69e8e7a6d248b42c8624244f773ce4202eaeeb4
    local_copy: treebank/ud/fi_tdt-ud-test.conllu.gz
  - {url: "https://github.com/alexwarstadt/blimp/archive/3e56b06fcabca9b30822fc66435fca6b1aa40bb1.tar.gz", folder: blimp}
  - {url: "https://github.com/aaronmueller/clams/archive/36b5c9a56ecc51d3eedb6c1a85b805085d631c71.tar.gz", folder: clams}
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_anaphor_agreement.csv
    folder: turblimp/anaphor_agreement
    checksum: git:ca00a7befc6779506871f46cb91b609974257746
    local_copy: pairs/turblimp/augmented_anaphor_agreement.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_argument_structure_ditransitive.csv
    folder: turblimp/argument_structure_ditransitive
    checksum: git:05213cebe57c345377bd51dc6942b89bc6f083ff
    local_copy: pairs/turblimp/augmented_argument_structure_ditransitive.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_argument_structure_transitive.csv
    folder: turblimp/argument_structure_transitive
    checksum: git:c30f7ecae17f358ae04754cabdb243fd66fa94e0
    local_copy: pairs/turblimp/augmented_argument_structure_transitive.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_binding.csv
    folder: turblimp/binding
    checksum: git:7e48370a5d822bdc0603c0b75161ab3a8f046e69
    local_copy: pairs/turblimp/augmented_binding.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_determiners.csv
    folder: turblimp/determiners
    checksum: git:0b3fb266942f050cfa7c1c0f26f9a06a0db531fd
    local_copy: pairs/turblimp/augmented_determiners.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_ellipsis.csv
    folder: turblimp/ellipsis
    checksum: git:211c4cf8b5dded978a0f80d2c0095553c7ccf2c2
    local_copy: pairs/turblimp/augmented_ellipsis.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_irregular_forms.csv
    folder: turblimp/irregular_forms
    checksum: git:851918c92d522a0707a6dc52f9ba0e0849d1c2d8
    local_copy: pairs/turblimp/augmented_irregular_forms.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_island_effects.csv
    folder: turblimp/island_effects
    checksum: git:4cb14e7862afc0ccaf863b631e11adeb6c1fa15b
    local_copy: pairs/turblimp/augmented_island_effects.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_nominalization.csv
    folder: turblimp/nominalization
    checksum: git:6b0b401b90fd28025e5fbdc437555bc4012481ed
    local_copy: pairs/turblimp/augmented_nominalization.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_npi_licensing.csv
    folder: turblimp/npi_licensing
    checksum: git:e0e30647ea3cdcab288ca17527a00f1f6f8c40de
    local_copy: pairs/turblimp/augmented_npi_licensing.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_passives.csv
    folder: turblimp/passives
    checksum: git:1ed8bf97a4b7f5952e097ea589681da0382ba99f
    local_copy: pairs/turblimp/augmented_passives.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_quantifiers.csv
    folder: turblimp/quantifiers
    checksum: git:0bf34277f5aa9c58afdc8fdfd813f63505840cd3
    local_copy: pairs/turblimp/augmented_quantifiers.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_relative_clauses.csv
    folder: turblimp/relative_clauses
    checksum: git:de9bb76186e72fbd33a5b67f4348e53cddbdf22b
    local_copy: pairs/turblimp/augmented_relative_clauses.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_scrambling.csv
    folder: turblimp/scrambling
    checksum: git:5857bcd5eefd82e93a4707aeeb2e9ff9071aa2e6
    local_copy: pairs/turblimp/augmented_scrambling.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_subject_verb_agreement.csv
    folder: turblimp/subject_verb_agreement
    checksum: git:62a707b3e69dbabd37da994adc7c2e35d530d34d
    local_copy: pairs/turblimp/augmented_subject_verb_agreement.csv.gz
  - url: https://raw.githubusercontent.com/ezgibasar/TurBLiMP/297de13fb7a0ce524fe32e8b175c6b5255d66960/data/base/augmented_suspended_affixation.csv
    folder: turblimp/suspended_affixation
    checksum: git:686bacc30c7f7b0f0988b695040753e5f4150fd6
    local_copy: pairs/turblimp/augmented_suspended_affixation.csv.gz
