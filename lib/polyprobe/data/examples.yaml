# Sentences and trees written by a language model. Phrases follow the Penn Treebank, tags and heads UD.
# heads count words from 1, and 0 is the root.
- tree: (S (NP (DET The) (ADJ old) (NOUN baker)) (VP (VERB sold) (NP (DET the) (ADJ last) (NOUN loaf)) (PP (ADP before) (NP (NOUN noon)))) (PUNCT .))
  heads: [3, 3, 4, 0, 7, 7, 4, 9, 4, 4]
- tree: (S (NP (NOUN Swallows)) (VP (VERB return) (PP (ADP in) (NP (PROPN April)))) (PUNCT .))
  heads: [2, 0, 4, 2, 2]
- tree: (S (NP (NP (DET The) (NOUN maps)) (PP (ADP in) (NP (DET the) (NOUN drawer)))) (VP (AUX are) (ADJP (ADV hopelessly) (ADJ outdated))) (PUNCT .))
  heads: [2, 8, 5, 5, 2, 8, 8, 0, 8]
- tree: (S (NP (NP (DET The) (NOUN violinist)) (SBAR (WHNP (PRON who)) (S (VP (VERB missed) (NP (DET the) (NOUN train)))))) (VP (VERB apologised) (ADVP (ADV twice))) (PUNCT .))
  heads: [2, 7, 4, 2, 6, 4, 0, 7, 7]
- tree: (S (NP (PRON My) (NOUN neighbour)) (VP (VERB gave) (NP (DET the) (NOUN children)) (NP (DET a) (ADJ wooden) (NOUN kite))) (PUNCT .))
  heads: [2, 3, 0, 5, 3, 8, 8, 3, 3]
- tree: (S (NP (PRON She)) (VP (VERB thinks) (SBAR (SCONJ that) (S (NP (DET the) (NOUN bridge)) (VP (AUX will) (VP (VERB reopen) (ADVP (ADV soon))))))) (PUNCT .))
  heads: [2, 0, 7, 5, 7, 7, 2, 7, 2]
- tree: (S (S (NP (DET The) (NOUN wind)) (VP (VERB dropped))) (CCONJ and) (S (NP (DET the) (NOUN boats)) (VP (VERB left) (NP (DET the) (NOUN harbour)))) (PUNCT .))
  heads: [2, 3, 0, 7, 6, 7, 3, 9, 7, 3]
- tree: (S (NP (DET The) (NOUN letter)) (VP (AUX was) (VP (VERB translated) (PP (ADP by) (NP (DET a) (ADJ tired) (NOUN student))))) (PUNCT .))
  heads: [2, 4, 4, 0, 8, 8, 8, 4, 4]
- tree: (SBARQ (WHNP (DET Which) (NOUN road)) (SQ (AUX did) (NP (DET the) (NOUN driver)) (VP (VERB choose))) (PUNCT ?))
  heads: [2, 6, 6, 5, 6, 0, 6]
- tree: (S (NP (PRON We)) (VP (AUX do) (PART n't) (VP (VERB want) (S (VP (PART to) (VP (VERB repaint) (NP (DET the) (NOUN kitchen))))))) (PUNCT .))
  heads: [4, 4, 4, 0, 6, 4, 8, 6, 4]
- tree: (S (SBAR (SCONJ Although) (S (NP (PRON it)) (VP (VERB snowed)))) (PUNCT ,) (NP (DET the) (NOUN market)) (VP (VERB opened) (PP (ADP at) (NP (NOUN dawn)))) (PUNCT .))
  heads: [3, 3, 7, 3, 6, 7, 0, 9, 7, 7]
- tree: (S (NP (NP (DET The) (NOUN cat)) (SBAR (WHNP (PRON that)) (S (NP (DET the) (NOUN dog)) (VP (VERB chased))))) (VP (VERB climbed) (NP (NP (DET the) (ADJ tall) (NOUN fence)) (PP (ADP behind) (NP (DET the) (NOUN shed))))) (PUNCT .))
  heads: [2, 7, 6, 5, 6, 2, 0, 10, 10, 7, 13, 13, 10, 7]
