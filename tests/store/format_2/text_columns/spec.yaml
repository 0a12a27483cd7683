data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  dates:
    at: '%Y-%m-%d'
  sha256: 799af0515790d338fe98353bb08d89cc54bd137f31f41e8695eaa89f8c51dc7e
  id: [at, week]
  skip: none
  successes: y
  trials: n

model:
  prior: beta
  curve: season + change + ym + factor(outs)

questions:
  season: coef(season, "2020/21")
  months: max(ym) - min(ym)
  falls: count(change == "▲5")
  days: max(at) - min(at)
  weeks: count(week == "2024-W21-3")

inference:
  engine: auto
  draws: 200
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   season (standardised): student_t(3, 0, 1.76777)
#   change, ym, outs (standardised): student_t(3, 0, 2.5)
#   precision: log_logistic(3.60453, 0.5)
