title: How many at-bats make a batting average reliable?
description: >-
  The regulars of 2025. Batters truly differ so little, beside the luck in an at-bat, that even a
  full season deserves only about half of the weight. The usual figure takes all regulars as one
  population, which the caution questions.

data:
  file: data/recent_seasons.csv
  id: player
  label: name
  where: year == 2025 and AB >= 100
  successes: H
  trials: AB

words:
  row: batter
  value: batting average
  format: ".300"
  better: higher
  columns:
    H: hits
    AB: at-bats

model:
  prior: beta

questions:
  half:
    text: After how many at-bats does a batter's own record count as much as the league's average?
    ask: reliable_at(0.5)
  mostly:
    text: After how many does it carry 70% of the weight?
    ask: reliable_at(0.7)
