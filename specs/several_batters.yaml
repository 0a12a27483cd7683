title: Was Mike Piazza a better hitter than Hank Aaron?
description: >-
  Piazza hit .308 and Aaron .305, but Aaron had nearly twice the at-bats. Each career updates the
  same prior, and the shorter one is pulled further toward it.

data:
  file: data/careers.csv
  id: player
  label: name
  where: player in ["aaronha01", "piazzmi01", "matsuhi01", "gwynnto01", "aaronto01", "banisje01"]
  successes: H
  trials: AB

words:
  row: batter
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats}

model:
  # What career averages look like in general. Each batter updates it alone,
  # so Jeff Banister's 1 for 1 barely moves him.
  prior: beta(76.451, 218.639)

questions:
  piazza_over_aaron:
    text: Was Piazza's true average higher than Aaron's?
    ask: P(true average[player == "piazzmi01"] > true average[player == "aaronha01"])
  hitter_300: P(true average >= .300)
