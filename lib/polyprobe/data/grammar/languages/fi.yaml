# Finnish. Model-written; realiser.py gives the format.
order:
  entity: article adjective noun relative
  relative: ", who verb object adverb place ,"
  place: noun preposition
  clause: subject not verb object adverb place
  after_fronted: subject not verb object adverb place
who: {x: joka jotka}
not: ei eivät ei eivät
cases: Nom Par Gen
endings: {}
animates:
  dog: x koir -a -aa -at -ia
  horse: x hevo -nen -sta -set -sia
  wolf: x su -si -tta -det -sia
  lion: x leijon -a -aa -at -ia
  bird: x lin -tu -tua -nut -tuja
  teacher: x opettaj -a -aa -at -ia
  doctor: x lääkär -i -iä -it -eitä
  student: x opiskelij -a -aa -at -oita
  farmer: x viljelij -ä -ää -ät -öitä
  cook: x kok -ki -kia -it -keja
  fisherman: x kalastaj -a -aa -at -ia
  soldier: x sotila -s -sta -at -ita
  painter: x maalar -i -ia -it -eita
  poet: x runoilij -a -aa -at -oita
  king: x kunin -gas -gasta -kaat -kaita
  neighbour: x naapur -i -ia -it -eita
places:
  house: x talo -n -jen
  tree: x puu -n puiden
  bridge: x sil -lan -tojen
  tower: x torni -n -en
  wall: x muuri -n -en
  table: x pöy -dän -tien
  castle: x linn -an -ojen
  window: x ikkun -an -oiden
verbs:
  follow: seura -a -avat -si -sivat -a -a -nnut -nneet
  love: rakast -aa -avat -i -ivat -a -a -anut -aneet
  feed: ruok -kii -kivat -ki -kivat -i -i -kinut -kineet
  call: kutsu -u -vat -i -ivat - - -nut -neet
  greet: terveh -tii -tivät -ti -tivät -di -di -tinyt -tineet
  seek: etsi -i -vät - -vät - - -nyt -neet
  admire: ihail -ee -evat -i -ivat -e -e -lut -leet
  protect: suojel -ee -evat -i -ivat -e -e -lut -leet
  watch: katsel -ee -evat -i -ivat -e -e -lut -leet
  blame: syyt -tää -tävät -ti -tivät -ä -ä -tänyt -täneet
  shout: huu -taa -tavat -si -sivat -da -da -tanut -taneet
  jump: hyp -pii -pivät -pi -pivät -i -i -pinyt -pineet
  work: työskente -lee -levät -li -livät -le -le -llyt -lleet
  sleep: nuk -kuu -kuvat -kui -kuivat -u -u -kunut -kuneet
  play: leik -kii -kivät -ki -kivät -i -i -kinyt -kineet
  wait: odot -taa -tavat -ti -tivat -a -a -tanut -taneet
adjectives:
  small: pien -i -tä -et -iä
  good: hyv -ä -ää -ät -iä
  strong: vahv -a -aa -at -oja
  slow: hi -das -dasta -taat -taita
  wise: viisa -s -sta -at -ita
  poor: köyh -ä -ää -ät -iä
  tall: pitk -ä -ää -ät -iä
  fat: lihav -a -aa -at -ia
words:
  quietly: hiljaa
  calmly: rauhallisesti
  secretly: salaa
  patiently: kärsivällisesti
  happily: iloisesti
  proudly: ylpeästi
  behind: takana
  under: alla
  above: yläpuolella
  and: ja
  but: ", mutta"
