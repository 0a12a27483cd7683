title: How many at-bats make a batting average reliable?

data:
  file: data/recent_seasons.csv
  id: player
  label: name
  where: year == 2025 and AB >= 100
  successes: H
  trials: AB

model:
  prior: beta

questions:
  half:
    text: At-bats for a batter's own record to count as much as the league's average
    ask: reliable_at(0.5)
  mostly:
    text: At-bats for it to carry 70% of the weight
    ask: reliable_at(0.7)
