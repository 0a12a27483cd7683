title: Ty Cobb, with a multivariate normal and LKJ hyperprior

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
    # The coefficients and log precision come from one multivariate normal.
    joint: multinormal(mean=normal(0, 5), sd=half_normal(2), cor=lkj(2))

questions:
  ever_400: P(max true average >= .400)
  best_season: max true average
