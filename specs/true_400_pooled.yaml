title: Who was ever a true .400 hitter?
description: >-
  All 1,872 careers of 3,000 at-bats or more, in one model. It learns how rare such talent is and
  how easy each year was, so it takes more than a few .400 seasons to convince it.

data:
  file: data/seasons.csv
  id: [player, year]
  label: name
  successes: H
  trials: AB

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  prior: beta
  # The league's aging curve; each player's own level, slope and bend; and how easy each year was.
  curve: age + age^2 + (1 + age + age^2 || player) + (1 | year)

questions:
  ever_400:
    text: How likely is it that each was?
    ask: P(max true average >= .400)
    per: player
  era_adjusted:
    text: Who would have been one, had every year been like 2000?
    ask: P(max true average(year=2000) >= .400)
    per: player
