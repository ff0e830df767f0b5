# Greek. Model-written; realiser.py gives the format.
order:
  entity: article adjective noun relative
  relative: who verb adverb object place
  place: preposition article noun
  clause: subject not verb adverb object place
  after_fronted: subject not verb adverb object place
articles:
  animates: {m: ο τον οι τους, n: το το τα τα}
  places: {m: τον τους, n: το τα, f: τη τις}
who: {m: που που, n: που που}
not: δεν δεν δεν δεν
cases: Nom Acc Acc
endings:
  animates: "-ος -ο -οι -ους"
  adjectives: {m: "-ός -ό -οί -ούς", n: "-ό -ό -ά -ά"}
  verbs: "-εί -ούν -ούσε -ούσαν"
animates:
  dog: m σκύλ
  horse: n άλογ -ο -ο -α -α
  wolf: m λύκ
  lion: n λιοντάρ -ι -ι -ια -ια
  bird: n πουλ -ί -ί -ιά -ιά
  teacher: m δάσκαλ -ος -ο -οι δασκάλους
  doctor: m γιατρ -ός -ό -οί -ούς
  student: m φοιτητ -ής -ή -ές -ές
  farmer: m αγρότ -ης -η -ες -ες
  cook: m μάγειρ -ας -α -ες -ες
  fisherman: m ψαρ -άς -ά -άδες -άδες
  soldier: m στρατιώτ -ης -η -ες -ες
  painter: m ζωγράφ
  poet: m ποιητ -ής -ή -ές -ές
  king: m βασιλι -άς -ά -άδες -άδες
  neighbour: m γείτον -ας -α -ες -ες
places:
  house: n σπίτι - -α
  tree: n δέντρ -ο -α
  bridge: f γέφυρ -α -ες
  tower: m πύργ -ο -ους
  wall: m τοίχ -ο -ους
  table: n τραπέζι - -α
  castle: n κάστρ -ο -α
  window: n παράθυρ -ο -α
verbs:
  follow: ακολουθ
  love: αγαπ -ά -ούν -ούσε -ούσαν
  feed: ταΐζ -ει -ουν τάιζε τάιζαν
  call: καλ
  greet: χαιρετ -ά -ούν -ούσε -ούσαν
  seek: αναζητ -ά -ούν -ούσε -ούσαν
  admire: θαυμάζ -ει -ουν θαύμαζε θαύμαζαν
  protect: προστατεύ -ει -ουν προστάτευε προστάτευαν
  watch: παρατηρ
  blame: κατηγορ
  shout: φωνάζ -ει -ουν φώναζε φώναζαν
  jump: πηδ -ά -ούν -ούσε -ούσαν
  work: δουλεύ -ει -ουν δούλευε δούλευαν
  sleep: κοιμ -άται -ούνται -όταν -όντουσαν
  play: παίζ -ει -ουν έπαιζε έπαιζαν
  wait: περιμέν -ει -ουν περίμενε περίμεναν
adjectives:
  small: μικρ
  good: καλ
  strong: δυνατ
  slow: αργ
  wise: σοφ
  poor: φτωχ
  tall: ψηλ
  fat: χοντρ
words:
  quietly: ήσυχα
  calmly: ήρεμα
  secretly: κρυφά
  patiently: υπομονετικά
  happily: χαρούμενα
  proudly: περήφανα
  behind: πίσω από
  under: κάτω από
  above: πάνω από
  and: και
  but: ", αλλά"
