title: What will they hit in 2026?
description: >-
  Projections from five seasons, in which recent form counts for more. The model learns how fast old
  seasons stop mattering, and pulls each batter toward the league by as much as luck explains.

data:
  file: data/recent_seasons.csv
  id: [player, year]
  label: name
  successes: H
  trials: AB

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  prior: none
  # The league's level moves on from year to year. A player's form fades, at a pace that is learned.
  curve: age + age^2 + walk(year) + drift(year | player)

# Last season's regulars, one year on.
forecast:
  from: year == max(year) and AB >= 200
  set:
    year: year + 1
    age: age + 1

questions:
  projected:
    text: What will each one's true average be?
    ask: true average
    rows: forecast
  hitters_300:
    text: How many will truly be .300 hitters?
    ask: count(true average >= .300)
    rows: forecast
  best:
    text: Who will truly be the best?
    ask: P(rank(true average) == 1)
    rows: forecast
  hits:
    text: How many hits would each get in 550 at-bats?
    ask: future_count(550)
    rows: forecast
