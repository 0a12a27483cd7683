title: Who were the true .300 hitters?
description: >-
  Career totals to 2013 of everyone who never pitched. A short career can reach .300 by luck, so
  each is pulled toward careers of the same length, and the list is cut where one name in twenty is
  expected to be wrong.

data:
  file: data/careers.csv
  id: player
  label: name
  successes: H
  trials: AB

words:
  row: batter
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  prior: beta
  curve: log(AB)  # better hitters are given more at-bats

questions:
  hitter_300:
    ask: P(true average >= .300)
    fdr: 0.05  # a list in which 5% are expected to be there by luck
  how_many: count(true average >= .300)
