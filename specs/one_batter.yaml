title: How good is a batter who went 2 for 10?
description: >-
  Ten at-bats say little. The prior counts as 2 hits and 6 outs already seen, and the estimate lies
  between it and the data.

data:
  rows:
    - {H: 2, AB: 10}
  successes: H
  trials: AB

words:
  row: batter
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  # A fixed prior, as if we had already seen 2 hits and 6 outs. The posterior is Beta(4, 14).
  prior: beta(2, 6)

questions:
  average: true average
  hits_300: P(true average >= .300)
  likelihood_at_250: likelihood_at(.25)
  likelihood_at_500: likelihood_at(.5)
