title: Efron and Morris's 18 batters
description: Their first 45 at-bats of 1970 are used to forecast the rest of their season.

data:
  file: data/efron_morris.csv
  id: player
  successes: H
  trials: AB

words: {row: batter, value: batting average, format: ".300", better: higher}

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
