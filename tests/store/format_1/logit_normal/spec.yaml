title: Logit normal

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: bcf2336bbf350b2fb83de7ede88faac14a5af138d26373334159f8f80e3ea990
  skip: none
  successes: y
  trials: n

model:
  prior: logit-normal
  curve: x + (1 | site)

questions:
  at_1: curve(x=1)
  site_q: curve(x=1, site="q")
  last: true rate[site == "s" and x == 2]
  spread: spread

inference:
  engine: pymc
  draws: 400
  chains: 4
  target_accept: 0.98
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   x (standardised): normal(0, 1)
#   spread: log_logistic(0.480396, 2)
#   sd(site): half_normal(1)
