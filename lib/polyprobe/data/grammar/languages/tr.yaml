# Turkish. Model-written; realiser.py gives the format.
order:
  entity: relative adjective noun
  relative: place object adverb verb
  place: noun preposition
  clause: subject place object adverb verb
  after_fronted: subject place object adverb verb
cases: Nom Acc Gen
endings: {}
animates:
  dog: x köpek - köpeği -ler -leri
  horse: x at - -ı -lar -ları
  wolf: x kurt - kurdu -lar -ları
  lion: x aslan - -ı -lar -ları
  bird: x kuş - -u -lar -ları
  teacher: x öğretmen - -i -ler -leri
  doctor: x doktor - -u -lar -ları
  student: x öğrenci - -yi -ler -leri
  farmer: x çiftçi - -yi -ler -leri
  cook: x aşçı - -yı -lar -ları
  fisherman: x balıkçı - -yı -lar -ları
  soldier: x asker - -i -ler -leri
  painter: x ressam - -ı -lar -ları
  poet: x şair - -i -ler -leri
  king: x kral - -ı -lar -ları
  neighbour: x komşu - -yu -lar -ları
places:
  house: x ev -in -lerin
  tree: x ağaç ağacın -ların
  bridge: x köprü -nün -lerin
  tower: x kule -nin -lerin
  wall: x duvar -ın -ların
  table: x masa -nın -ların
  castle: x kale -nin -lerin
  window: x pencere -nin -lerin
verbs:
  follow: kovala kovalıyor kovalıyor -dı -dı -mıyor -mıyor -madı -madı -yan
  love: sev -iyor -iyor -di -di -miyor -miyor -medi -medi -en
  feed: besle besliyor besliyor -di -di -miyor -miyor -medi -medi -yen
  call: çağır -ıyor -ıyor -dı -dı -mıyor -mıyor -madı -madı -an
  greet: selamla selamlıyor selamlıyor -dı -dı -mıyor -mıyor -madı -madı -yan
  seek: ara arıyor arıyor -dı -dı -mıyor -mıyor -madı -madı -yan
  admire: beğen -iyor -iyor -di -di -miyor -miyor -medi -medi -en
  protect: koru -yor -yor -du -du -muyor -muyor -madı -madı -yan
  watch: izle izliyor izliyor -di -di -miyor -miyor -medi -medi -yen
  blame: suçla suçluyor suçluyor -dı -dı -mıyor -mıyor -madı -madı -yan
  shout: bağır -ıyor -ıyor -dı -dı -mıyor -mıyor -madı -madı -an
  jump: zıpla zıplıyor zıplıyor -dı -dı -mıyor -mıyor -madı -madı -yan
  work: çalış -ıyor -ıyor -tı -tı -mıyor -mıyor -madı -madı -an
  sleep: uyu -yor -yor -du -du -muyor -muyor -madı -madı -yan
  play: oyna oynuyor oynuyor -dı -dı -mıyor -mıyor -madı -madı -yan
  wait: bekle bekliyor bekliyor -di -di -miyor -miyor -medi -medi -yen
adjectives:
  small: küçük
  good: iyi
  strong: güçlü
  slow: yavaş
  wise: bilge
  poor: fakir
  tall: uzun
  fat: şişman
words:
  quietly: sessizce
  calmly: sakince
  secretly: gizlice
  patiently: sabırla
  happily: neşeyle
  proudly: gururla
  behind: arkasında
  under: altında
  above: üstünde
  and: ve
  but: ama
