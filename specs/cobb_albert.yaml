title: Ty Cobb, in the manner of Jim Albert (2023)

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
    precision: log_logistic(1)  # density 1 / (1 + K)^2

questions:
  ever_400: P(max true average >= .400)

inference:
  # One normal distribution around the posterior's mode.
  engine: laplace

alternatives:
  exact:
    engine: direct
