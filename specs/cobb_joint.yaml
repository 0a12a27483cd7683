title: Was Ty Cobb ever a true .400 hitter, under a joint prior?
description: >-
  The curve and the likeness of his seasons share one multivariate normal prior with LKJ
  correlations. One career says little about how much seasons differ, so the answer moves with this
  choice.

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
    # The coefficients and log precision come from one multivariate normal.
    joint: multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))

questions:
  ever_400: P(max true average >= .400)
  best_season: max true average
