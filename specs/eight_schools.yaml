title: Does coaching raise test scores?
description: >-
  A meta-analysis of eight experiments, each with an estimate and its standard error. School A's 28
  points stand out, but luck alone could give estimates this far apart, so each is pulled most of
  the way toward the rest.

data:
  file: data/eight_schools.csv
  id: school
  value: effect
  se: se

words: {row: school, value: gain from coaching, format: "0.0 points", better: higher}

model:
  prior: normal
  hyperpriors:
    intercept: normal(0, 5)
    spread: half_cauchy(5)

questions:
  helps: {text: "Does coaching help, on average?", ask: P(intercept > 0)}
  overall: {text: "By how many points?", ask: intercept}
  differences: {text: "How much do schools differ?", ask: spread}
  school_a: true value[school == "A"]
