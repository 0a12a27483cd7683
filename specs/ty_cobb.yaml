title: Was Ty Cobb ever a true .400 hitter?
description: >-
  He hit .400 three times, but a season's average is partly luck. Each season is pulled toward a
  curve in age, and the answer is the chance that at least one was truly .400.

data:
  file: data/ty_cobb.csv
  id: year
  successes: H
  trials: AB

words: {row: season, value: batting average, format: ".300", better: higher}

model:
  prior: beta
  curve: age + age^2
  hyperpriors:
    precision: pareto(1, 1.5)

questions:
  ever_400: P(max true average ≥ .400)
  seasons_400: count(true average >= .400)
  peak_age: peak(age)
