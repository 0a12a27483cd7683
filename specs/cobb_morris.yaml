title: Ty Cobb, in the manner of Carl Morris (1983)

data:
  file: data/ty_cobb.csv
  id: year
  # The normal approximation: a season's average, with the error of a career-average hitter.
  define:
    career_average: sum(H) / sum(AB)
  value: H / AB
  se: sqrt(career_average * (1 - career_average) / AB)

model:
  prior: normal
  curve: age + age^2

questions:
  ever_400: P(max true average >= .400)

inference:
  # Estimates the curve and the spread once, then treats them as known.
  engine: empirical-bayes

alternatives:
  full_bayes:
    engine: direct
