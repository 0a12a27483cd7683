title: Ty Cobb, with a curve that takes its own shape

data:
  file: data/ty_cobb.csv
  id: year
  successes: H
  trials: AB

words: {row: season, value: batting average, format: ".300", better: higher}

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
    curve: age + age^2
  flat:
    curve: 1
