title: Stated prior

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 2fcd329fbd6c994bf2a2011240a1194fe0239d0acce40ca614c74d5c896a9c85
  skip: none
  successes: y
  trials: n

model:
  prior: beta
  curve: year*dose + year^2
  hyperpriors:
    dose: normal(0, 5)

questions:
  interaction: coef(year:dose)
  square: coef(year^2)
  typical: curve(year=2005)
  both: curve(year=2010, dose=2)
  best: max true rate

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   year (standardised): normal(0, 1)
#   dose: normal(0, 5)
#   dose:year, year^2 (standardised): normal(0, 1)
#   precision: log_logistic(40)
