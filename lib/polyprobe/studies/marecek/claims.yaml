# The claims of Mareček et al. 2020, in our words. Its results are plots, so none has a published figure.
# `test` names a method in claims.py, and a column of studies.model_measures.

- id: M1
  section: §5
  claim: Bridge accuracy on Length rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: Length}

- id: M2
  section: §6
  claim: Bridge accuracy on WordContent falls with more targets
  family: bridge tasks
  expected: negative
  test: {kind: trend, of: bridge, measure: WordContent}

- id: M3
  section: §5
  claim: Bridge accuracy on Depth rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: Depth}

- id: M4
  section: §5
  claim: Bridge accuracy on TopConstituents rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: TopConstituents}

- id: M5
  section: §5
  claim: Bridge accuracy on BigramShift rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: BigramShift}

- id: M6
  section: §5
  claim: Bridge accuracy on Tense rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: Tense}

- id: M7
  section: §5
  claim: Bridge accuracy on SubjectNumber rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: SubjectNumber}

- id: M8
  section: §5
  claim: Bridge accuracy on ObjectNumber rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: ObjectNumber}

- id: M9
  section: §6
  claim: Bridge accuracy on SemanticOddManOut does not change with more targets
  family: bridge tasks
  expected: none
  test: {kind: trend, of: bridge, measure: SemanticOddManOut}

- id: M10
  section: §5
  claim: Bridge accuracy on CoordinationInversion rises with more targets
  family: bridge tasks
  expected: positive
  test: {kind: trend, of: bridge, measure: CoordinationInversion}

- id: M11
  section: §5
  claim: Transformer accuracy on Length rises with more targets
  family: transformer tasks
  expected: positive
  test: {kind: trend, of: transformer, measure: Length}

- id: M12
  section: §6
  claim: Transformer accuracy on WordContent falls with more targets
  family: transformer tasks
  expected: negative
  test: {kind: trend, of: transformer, measure: WordContent}

- id: M13
  section: §5
  claim: Transformer accuracy on Depth does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: Depth}

- id: M14
  section: §5
  claim: Transformer accuracy on TopConstituents does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: TopConstituents}

- id: M15
  section: §5
  claim: Transformer accuracy on BigramShift does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: BigramShift}

- id: M16
  section: §5
  claim: Transformer accuracy on Tense rises with more targets
  family: transformer tasks
  expected: positive
  test: {kind: trend, of: transformer, measure: Tense}

- id: M17
  section: §5
  claim: Transformer accuracy on SubjectNumber does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: SubjectNumber}

- id: M18
  section: §5
  claim: Transformer accuracy on ObjectNumber does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: ObjectNumber}

- id: M19
  section: §6
  claim: Transformer accuracy on SemanticOddManOut does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: SemanticOddManOut}

- id: M20
  section: §5
  claim: Transformer accuracy on CoordinationInversion does not change with more targets
  family: transformer tasks
  expected: none
  test: {kind: trend, of: transformer, measure: CoordinationInversion}

- id: M21
  section: §5
  claim: The Transformer's top layer probes better than its first
  family: other probing
  expected: positive
  test: {kind: gap, of: transformer, measure: all tasks, minus: "all tasks, layer 1"}

- id: M22
  section: §6
  claim: Bridges with 40 and 80 heads probe better than the Transformer
  family: other probing
  expected: positive
  test: {kind: architectures, measure: all tasks, heads: [40, 80]}

- id: M23
  section: §5
  claim: Larger bridges probe better
  family: other probing
  expected: positive
  test: {kind: size, measure: all tasks, large: [40, 80]}

- id: M24
  section: §6
  claim: The bridge gains more from targets on semantic than on syntactic tasks
  family: other probing
  expected: positive
  test: {kind: trend, of: bridge, measure: semantic tasks, minus: syntactic tasks}

- id: M25
  section: §5-6
  claim: Bridge phrase precision does not change with more targets
  family: attention
  expected: none
  test: {kind: trend, of: bridge, measure: phrase precision}

- id: M26
  section: §5-6
  claim: Bridge phrase recall does not change with more targets
  family: attention
  expected: none
  test: {kind: trend, of: bridge, measure: phrase recall}

- id: M27
  section: §6
  claim: The Transformer's last layer's phrase precision rises with more targets
  family: attention
  expected: positive
  test: {kind: trend, of: transformer, measure: phrase precision}

- id: M28
  section: §6
  claim: The Transformer's last layer's phrase recall rises with more targets
  family: attention
  expected: positive
  test: {kind: trend, of: transformer, measure: phrase recall}

- id: M29
  section: §6
  claim: The Transformer's last layer's dependency precision rises with more targets
  family: attention
  expected: positive
  test: {kind: trend, of: transformer, measure: dependency precision}

- id: M30
  section: §6
  claim: The Transformer's last layer's dependency recall rises with more targets
  family: attention
  expected: positive
  test: {kind: trend, of: transformer, measure: dependency recall}

- id: M31
  section: §6
  claim: The Transformer's lower layers' phrase precision does not change with more targets
  family: attention
  expected: none
  test: {kind: trend, of: transformer, measure: "phrase precision, lower layers"}

- id: M32
  section: §6
  claim: The Transformer's lower layers' dependency precision does not change with more targets
  family: attention
  expected: none
  test: {kind: trend, of: transformer, measure: "dependency precision, lower layers"}

- id: M33
  section: §6-7
  claim: Structural probe UAS is higher with several targets than with one
  family: structural probe
  expected: positive
  test: {kind: step, of: transformer, measure: UAS}

- id: M34
  section: §6
  claim: Targets beyond the second add next to no UAS
  family: structural probe
  expected: none
  test: {kind: trend, of: transformer, measure: UAS, fewest: 2}

- id: M35
  section: §6
  claim: Open-class words gain more UAS than closed-class words
  family: structural probe
  expected: positive
  test: {kind: step, of: transformer, measure: "UAS, open class", minus: "UAS, closed class"}

- id: M36
  section: §6
  claim: Long sentences gain more UAS than short ones
  family: structural probe
  expected: positive
  test: {kind: step, of: transformer, measure: "UAS, long sentences", minus: "UAS, short sentences"}

- id: M37
  section: §6
  claim: BLEU of bridges with 10 and 20 heads falls with more targets
  family: BLEU
  expected: negative
  test: {kind: trend, of: bridge, measure: BLEU, heads: [10, 20]}

- id: M38
  section: §6
  claim: BLEU of bridges with 40 and 80 heads does not change with more targets
  family: BLEU
  expected: none
  test: {kind: trend, of: bridge, measure: BLEU, heads: [40, 80]}

- id: M39
  section: §6
  claim: The Transformer's BLEU does not change with more targets
  family: BLEU
  expected: none
  test: {kind: trend, of: transformer, measure: BLEU}
