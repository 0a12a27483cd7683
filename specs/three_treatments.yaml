title: Which of three diabetes treatments works best?
description: An A/B/C test. The file has one row for each patient, and they are counted by treatment.

data:
  file: data/three_treatments.csv
  id: treatment
  successes: outcome == "success"

words: {row: treatment, value: success rate, format: "30%", better: higher}

model:
  prior: beta(1, 1)  # three arms are too few to learn a prior from

questions:
  best: P(rank(true rate) == 1)
  expected_loss:
    text: How much success is lost by choosing this treatment rather than the best?
    ask: max(true rate) - true rate
