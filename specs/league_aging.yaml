title: How do batters age?
description: >-
  Regulars of 2021 to 2025. Each has his own level, slope and bend around the league's curve, and
  borrows from the others where his own seasons are few. The same fit forecasts 2026. This classic
  model ignores that better batters are given more at-bats, as the caution says.

data:
  file: data/recent_seasons.csv
  id: [player, year]
  label: name
  where: AB >= 100
  successes: H
  trials: AB

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  prior: beta
  # The league's curve; each player's own level, slope and bend, correlated; and a season effect.
  curve: age + age^2 + (1 + age + age^2 | player) + (1 | year)

questions:
  peak_age: peak(age)
  decline:
    text: How does a typical batter's average change from 27 to 35?
    ask: curve(age=35) - curve(age=27)
  talent:
    text: How much do batters differ, on the logit scale?
    ask: sd(player)
  next_300:
    text: Who will truly be a .300 hitter next season?
    ask: P(true average >= .300)
    rows: forecast

# Last season's rows, one year on.
forecast:
  from: year == max(year)
  set:
    year: year + 1
    age: age + 1
