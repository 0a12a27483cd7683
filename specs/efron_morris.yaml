title: Was any of Efron and Morris's 18 batters a true .350 hitter?
description: >-
  After 45 at-bats of 1970 their averages ran from .156 to .400, and most of that was luck. Pulling
  each toward the others forecasts the rest of the season far better than his own average does.

data:
  file: data/efron_morris.csv
  id: player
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
  hyperpriors:  # those of Bob Carpenter's Stan case study
    intercept: logistic(0, 1)
    precision: pareto(1, 1.5)

questions:
  anyone_350: P(max true average > .350)
  best: P(rank(true average) == 1)

# The same players, with a later outcome in other columns.
forecast:
  successes: later_H
  trials: later_AB
