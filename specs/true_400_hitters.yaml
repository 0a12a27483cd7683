title: Who was ever a true .400 hitter, career by career?
description: Ty Cobb's question, asked of all 1,872 careers of 3,000 at-bats or more.

data:
  file: data/seasons.csv
  id: [player, year]
  label: name
  successes: H
  trials: AB

words: {row: season, value: batting average, format: ".300", better: higher}

model:
  prior: beta
  curve: age + age^2
  separately: player  # each career has its own curve and precision

questions:
  ever_400:
    ask: P(max true average >= .400)
    # Without this, one late at-bat far from the rest of a career can decide the answer.
    where: AB >= 100
