title: How much should a hot start change a projection?
description: Batters who changed teams in mid-season, each updated from his own projection.

data:
  file: data/traded_batters.csv
  id: [player, year]
  label: name
  successes: H
  trials: AB

words: {row: season, value: batting average, format: ".300", better: higher}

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
