data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: ca913dd13d6c0362be4fdbc0f4636967c51b2257db3c633d15f61c3ec2b0ff4e
  skip: none
  events: deaths
  exposure: years

model:
  prior: none
  curve: arm + offset(log(years))

questions:
  effect: coef(arm)

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, -7.9846, 2.5)
#   arm (standardised): student_t(3, 0, 2.5)
