title: How much should a hot start change a projection?
description: >-
  Batters who changed teams in mid-season, each updated from his own projection. Half a season is
  little beside the years behind a projection, so most of a surprise is luck.

data:
  file: data/traded_batters.csv
  id: [player, year]
  label: name
  successes: H
  trials: AB

words:
  row: season
  value: batting average
  format: ".300"
  better: higher
  columns: {H: hits, AB: at-bats, proj: his projection, kept: share of a surprise that is real}

model:
  prior: beta(mean=proj, sd=proj_sd)

# The rest of the same seasons, against which the updated projections are scored.
forecast: {successes: later_H, trials: later_AB}

questions:
  kept:
    text: What share of a surprise is real, for a typical batter?
    ask: mean(1 - shrinkage)
  better:
    text: Who was truly better than his projection?
    ask: P(true average > proj)
