title: Was Ty Cobb ever a true .400 hitter, if his curve takes its own shape?
description: >-
  A spline lets the data decide how his average moved with age. It finds an earlier, higher peak
  than a parabola can, and the answer follows the shape.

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
  curve: smooth(age)  # a penalised spline: the data decide how much it bends

questions:
  ever_400:
    ask: P(max true average >= .400)
    split:
      early: year <= 1910
      prime: year in [1911, 1912, 1913]
      later: year >= 1914
  peak_age: peak(age)

alternatives:
  quadratic:
    text: It makes him rise and fall at the same pace.
    curve: age + age^2
  flat:
    text: It ignores his age.
    curve: 1
