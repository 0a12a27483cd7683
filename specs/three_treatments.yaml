title: Which of three diabetes treatments works best?
description: >-
  An A/B/C test, from a file with one row for each patient. To choose, ask two things: how likely
  each treatment is to be the best, and how much is lost if it is not.

data:
  file: data/three_treatments.csv
  id: treatment
  successes: outcome == "success"

words:
  row: treatment
  value: success rate
  format: "30%"
  better: higher
  levels:
    treatment:
      rosi: metformin with rosiglitazone
      lifestyle: metformin with a lifestyle programme
      met: metformin alone

model:
  prior: beta(1, 1)  # three arms are too few to learn a prior from

questions:
  best: P(rank(true rate) == 1)
  expected_loss:
    text: How much success is lost by choosing this treatment rather than the best?
    ask: max(true rate) - true rate
