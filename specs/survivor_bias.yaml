title: How much do batters decline with age?
description: >-
  Every season of everyone who began in 2000 to 2009. Teams drop a batter after a bad season, so the
  old players who are left are the good and the lucky, and a plain curve through all seasons hides
  most of the decline.

data:
  file: data/debut_class.csv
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
  # Teams keep a player for how good he is now, so the model must follow that: his level,
  # changes that last, and form that fades.
  curve: age + age^2 + (1 | year) + (1 | player) + walk(age | player) + drift(age | player)

questions:
  decline:
    text: How does a typical batter's average change from 27 to 35?
    ask: curve(age=35) - curve(age=27)
  peak_age:
    text: At what age is he best?
    ask: peak(age)

alternatives:
  naive:
    text: It compares the 35-year-olds who are left with all 27-year-olds.
    prior: beta
    curve: age + age^2 + (1 | year)
  fixed_talent:
    text: It gives each batter one level for life, though teams go by how good he is now.
    prior: beta
    curve: age + age^2 + (1 | year) + (1 | player)
