title: Who was ever a true .400 hitter, career by career?
description: >-
  Ty Cobb's question, asked of each of 1,872 careers of 3,000 at-bats or more alone. With no league
  to borrow from, a career's curve follows its own luck, so more batters look like .400 hitters than
  in one model of them all.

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
  curve: age + age^2
  separately: player  # each career has its own curve and precision

questions:
  ever_400:
    text: How likely is it that each was ever a true .400 hitter?
    ask: P(max true average >= .400)
    # Without this, one late at-bat far from the rest of a career can decide the answer.
    where: AB >= 100
