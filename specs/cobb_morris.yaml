title: Was Ty Cobb ever a true .400 hitter, by Carl Morris's method?
description: >-
  Morris (1983) estimates from the data how much seasons differ, and corrects for the error with a
  formula. The alternatives show that the answer rests on how that error is treated.

data:
  file: data/ty_cobb.csv
  id: year
  # The normal approximation: a season's average, with the error of a career-average hitter.
  define:
    career_average: sum(H) / sum(AB)
  value: H / AB
  se: sqrt(career_average * (1 - career_average) / AB)

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  prior: normal
  curve: age + age^2

questions:
  ever_400: P(max true average >= .400)

inference:
  # Morris's formulas: the curve and the spread are estimated, and each season's variance
  # allows for the error in both.
  engine: morris

alternatives:
  full_bayes:
    text: It averages over how much seasons might differ.
    engine: direct
  plug_in:
    text: It treats the estimated curve, and how much seasons differ, as known.
    engine: empirical-bayes
