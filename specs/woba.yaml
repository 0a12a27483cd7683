title: Who will be the best hitter of 2026?
description: >-
  A projection of wOBA, built from every way in which a plate appearance can end. Strikeouts are
  mostly skill and singles mostly luck, so each kind is pulled toward the league by its own amount.

data:
  file: data/plate_appearances.csv
  id: [player, year]
  label: name
  trials: PA
  # What is decided first comes first. The scores are typical wOBA weights.
  categories: {walks: 0.69, SO: 0, HR: 2.05, XBH: 1.28, singles: 0.88}

words:
  row: season
  value: wOBA
  format: ".300"
  better: higher
  columns:
    PA: plate appearances
    SO: strikeouts
    HR: home runs
    XBH: doubles and triples
    k_minus_bb: strikeout rate less the walk rate

model:
  prior: none
  curve: age + age^2 + walk(year) + height + drift(year | player)

forecast:
  from: year == max(year) and PA >= 300
  set: {year: year + 1, age: age + 1}

questions:
  best:
    text: Who will truly be the best?
    ask: P(rank(true value) == 1)
    rows: forecast
  elite:
    text: How many will truly be at .370 or above?
    ask: count(true value >= .370)
    rows: forecast
  k_minus_bb:
    text: By how much will strikeouts exceed walks?
    ask: share(outcome == "SO") - share(outcome == "walks")
    rows: forecast
  forty:
    text: Who would hit 40 home runs in 650 plate appearances?
    ask: P(future_count(650, "HR") >= 40)
    rows: forecast
