title: Projections against Marcel

data:
  # benchmarks/marcel.py builds the table, and passes it in.
  id: [player, year]
  successes: H
  trials: AB
  define:
    recent: year > max(year[AB >= 0]) - 8  # the last eight seasons whose at-bats are known
    # The log of each rate in a player's three seasons before, against the league's and shrunk to it.
    H_form: log((H_before * sum(PA[recent]) / sum(H[recent]) + 200) / (PA_before + 200))
    SO_form: log((SO_before * sum(PA[recent]) / sum(SO[recent]) + 200) / (PA_before + 200))
    HR_form: log((HR_before * sum(PA[recent]) / sum(HR[recent]) + 200) / (PA_before + 200))
    BB_form: log((BB_before * sum(PA[recent]) / sum(BB[recent]) + 200) / (PA_before + 200))
  where: recent

words: {row: season}

model:
  prior: none
  curve: >-
    age + age^2 + walk(year) + height + (1 | player) + drift(year | player)
    + SO_form + HR_form + BB_form

backtest:
  along: year
  at: [2015, 2016, 2017, 2018, 2019, 2022, 2023, 2024, 2025]
  where: AB >= 100 and has_batted and not year in [2020, 2021]
  against: [marcel, scaled_marcel]

inference: {engine: sparse, draws: 600}
