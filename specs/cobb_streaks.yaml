title: How long did Ty Cobb stay at his peak?
description: >-
  A run of fine seasons is partly luck, and so is the one that breaks it. These questions are about
  runs of true averages, not of observed ones.

data:
  file: data/ty_cobb.csv
  id: year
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

questions:
  three_in_a_row:
    text: Was he truly a .380 hitter for three seasons in a row?
    ask: P(streak(true average >= .380, along=year) >= 3)
  best_five:
    text: What was his true average over his best five seasons in a row?
    ask: max(rolling(true average, 5, along=year))
  first_370:
    text: At what age was he first a true .370 hitter?
    ask: first(age, true average >= .370)
  twice:
    text: If he was ever a true .400 hitter, was he one more than once?
    ask: P(count(true average >= .400) >= 2 given max(true average) >= .400)
