title: Curve and forecast

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  dates:
    day: '%d/%m/%Y'
  sha256: b6d88ec90a47b5226151151a865256e376029c751ad535ce61af9752a4f73d42
  skip: none
  successes: y
  trials: n

model:
  prior: beta
  curve: spline(day, 3) + off + arm
  hyperpriors:
    'off': normal(0, 2)

questions:
  best: max true rate
  at: curve(off=0.1)
  next:
    ask: max true rate
    rows: forecast

forecast:
  where: day > "20/04/2024"

alternatives:
  flat:
    curve: 1
    hyperpriors: null

inference:
  engine: auto
  draws: 100
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   spline(day, 3) (standardised): student_t(3, 0, 1.44338)
#   off: normal(0, 2)
#   arm (standardised): student_t(3, 0, 2.5)
#   precision: log_logistic(14.4, 0.5)
