title: Ty Cobb, with a smooth and eras

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 626fee41dbe8eb848d91dbb82c6028085c3d8cb821492b4bb7e863f46de352ed
  id: year
  skip: none
  successes: H
  trials: AB

model:
  prior: beta
  curve: smooth(age) + (1 + age | era)

questions:
  ever_400: P(max true average >= .400)
  at_30: curve(age=30)
  in_1911: curve[year == 1911]
  eras: sd(era)

inference:
  engine: auto
  draws: 880
  chains: 4
  target_accept: 0.99
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   age (standardised): normal(0, 1)
#   precision: log_logistic(507.5)
#   sd(smooth(age)): half_normal(1)
#   sd(era): half_normal(1)
#   sd(era, age): half_normal(0.144463)
#   cor(era): lkj(2)
