title: How long does a regular's career last?
description: >-
  Seasons from a batter's first with 300 at-bats to his last. Those who played in 2025 may have
  more, so their careers count as “at least this long”. To drop them, or to take them as ended,
  would make careers look shorter.

data:
  file: data/regulars_careers.csv
  id: player
  label: name
  # A career that ends in its first season has lasted about half of one.
  value: seasons - 0.5
  censored: is_active == 1

words:
  row: career
  value: length in seasons
  better: higher
  columns: {age: starting age}

model:
  likelihood: weibull
  curve: age + I(H / AB)
  scatter: age

questions:
  typical:
    text: How long is the median career from age 25?
    ask: mean(quantile(0.5, age=25))
  young:
    text: What share of those who are regulars at 22 last over ten seasons?
    ask: mean(share(outcome > 10, age=22))
  old:
    text: And of those who are first regulars at 28?
    ask: mean(share(outcome > 10, age=28))
