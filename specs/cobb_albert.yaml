title: Was Ty Cobb ever a true .400 hitter, by Jim Albert's method?
description: >-
  Albert (2023) takes the posterior to be a normal distribution around its mode. The exact fit of
  the same model, under Alternatives, shows how little that shortcut costs here.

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
  hyperpriors:
    precision: log_logistic(1)  # density 1 / (1 + K)^2

questions:
  ever_400: P(max true average >= .400)

inference:
  # One normal distribution around the posterior's mode.
  engine: laplace

alternatives:
  exact:
    text: It samples the posterior itself.
    engine: direct
