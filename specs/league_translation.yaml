title: What would Federal League batters have hit in the National League?
description: >-
  Raw averages cannot compare leagues, since their players differ. Those who moved in and out of the
  Federal League of 1914-15 show how much easier it was.

data:
  file: data/federal_league.csv
  id: [player, year, league]
  label: name
  successes: H
  trials: AB

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}
  levels:
    league: {AL: the American League, FL: the Federal League, NL: the National League}

model:
  prior: beta
  curve: league + age + age^2 + (1 | year) + (1 | player)

questions:
  gap:
    text: How much higher did the same batters hit in the Federal League than they would have in the National?
    ask: average(league="FL") - average(league="NL")
    where: league == "FL"
  translated:
    text: What would each regular's true average have been in the National League?
    ask: true average(league="NL")
    where: league == "FL" and AB >= 400
