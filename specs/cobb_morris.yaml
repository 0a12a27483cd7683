title: Ty Cobb, in the manner of Carl Morris (1983)

data:
  file: data/ty_cobb.csv
  id: year
  # The normal approximation: a season's average, with the error of a career-average hitter.
  define:
    career_average: sum(H) / sum(AB)
  value: H / AB
  se: sqrt(career_average * (1 - career_average) / AB)

words: {row: season, value: batting average, format: ".300", better: higher}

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
    engine: direct
  plug_in:  # treats the estimated curve and spread as known
    engine: empirical-bayes
