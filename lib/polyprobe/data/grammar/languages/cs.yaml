# Czech. Model-written; realiser.py gives the format.
order:
  entity: article adjective noun relative
  relative: ", who adverb verb object place ,"
  place: preposition article noun
  clause: subject adverb verb object place
  after_fronted: subject adverb verb object place
who: {m: který kteří}
negative_prefix: ne
cases: Nom Acc Ins
endings:
  adjectives: {m: "-ý -ého -í -é"}
  verbs: "-á -ají -al -ali"
animates:
  dog: m pes - psa psi psy
  horse: m kůň - koně koně koně
  wolf: m vlk - -a vlci -y
  lion: m lev - lva lvi lvy
  bird: m pták - -a ptáci -y
  teacher: m učitel - -e -é -e
  doctor: m lékař - -e -i -e
  student: m student - -a -i -y
  farmer: m farmář - -e -i -e
  cook: m kuchař - -e -i -e
  fisherman: m rybář - -e -i -e
  soldier: m voják - -a vojáci -y
  painter: m malíř - -e -i -e
  poet: m básník - -a básníci -y
  king: m král - -e -ové -e
  neighbour: m soused - -a -é -y
places:
  house: m dom -em -y
  tree: m strom -em -y
  bridge: m most -em -y
  tower: f věž -í -emi
  wall: f zd -í -mi
  table: m stol -em -y
  castle: m hrad -em -y
  window: n okn -em -y
verbs:
  follow: sled -uje -ují -oval -ovali
  love: mil -uje -ují -oval -ovali
  feed: krm -í -í -il -ili
  call: vol
  greet: zdrav -í -í -il -ili
  seek: hled
  admire: obdiv -uje -ují -oval -ovali
  protect: chrán -í -í -il -ili
  watch: pozor -uje -ují -oval -ovali
  blame: obviň -uje -ují -oval -ovali
  shout: křič -í -í -el -eli
  jump: ská -če -čou -kal -kali
  work: prac -uje -ují -oval -ovali
  sleep: sp -í -í -al -ali
  play: hr -aje -ají -ál -áli
  wait: ček
adjectives:
  small: mal
  good: hodn
  strong: siln
  slow: pomal
  wise: moudr -ý -ého moudří -é
  poor: chud
  tall: vysok -ý -ého vysocí -é
  fat: tlust
words:
  quietly: tiše
  calmly: klidně
  secretly: tajně
  patiently: trpělivě
  happily: šťastně
  proudly: hrdě
  behind: za
  under: pod
  above: nad
  and: a
  but: ", ale"
