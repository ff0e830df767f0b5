# German. Model-written; realiser.py gives the format.
order:
  entity: article adjective noun relative
  relative: ", who object adverb place verb ,"
  place: preposition article noun
  clause: subject verb object not adverb place
  after_fronted: verb subject object not adverb place
articles:
  animates: {m: der den die die, n: das das die die}
  places: {m: dem den, n: dem den, f: der den}
who: {m: der die, n: das die}
not: nicht nicht nicht nicht
cases: Nom Acc Dat
endings:
  adjectives: {m: "-e -en -en -en", n: "-e -e -en -en"}
  verbs: "-t -en -te -ten"
animates:
  dog: m Hund - - -e -e
  horse: n Pferd - - -e -e
  wolf: m Wolf - - Wölfe Wölfe
  lion: m Löwe - -n -n -n
  bird: m Vogel - - Vögel Vögel
  teacher: m Lehrer
  doctor: m Arzt - - Ärzte Ärzte
  student: m Student - -en -en -en
  farmer: m Bauer - -n -n -n
  cook: m Koch - - Köche Köche
  fisherman: m Fischer
  soldier: m Soldat - -en -en -en
  painter: m Maler
  poet: m Dichter
  king: m König - - -e -e
  neighbour: m Nachbar - -n -n -n
places:
  house: n Haus - Häusern
  tree: m Baum - Bäumen
  bridge: f Brücke - -n
  tower: m Turm - Türmen
  wall: f Mauer - -n
  table: m Tisch - -en
  castle: f Burg - -en
  window: n Fenster - -n
verbs:
  follow: verfolg
  love: lieb
  feed: fütter -t -n -te -ten
  call: ruf -t -en rief riefen
  greet: grüß
  seek: such
  admire: bewunder -t -n -te -ten
  protect: schütz
  watch: beobacht -et -en -ete -eten
  blame: beschuldig
  shout: schrei -t -en -e schrien
  jump: spring -t -en sprang sprangen
  work: arbeit -et -en -ete -eten
  sleep: schlaf schläft -en schlief schliefen
  play: spiel
  wait: wart -et -en -ete -eten
adjectives:
  small: klein
  good: gut
  strong: stark
  slow: langsam
  wise: weis
  poor: arm
  tall: groß
  fat: dick
words:
  quietly: leise
  calmly: ruhig
  secretly: heimlich
  patiently: geduldig
  happily: fröhlich
  proudly: stolz
  behind: hinter
  under: unter
  above: über
  and: und
  but: ", aber"
