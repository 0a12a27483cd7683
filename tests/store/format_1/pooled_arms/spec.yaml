title: Pooled arms

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: b88a8d56e04fa4029a121d10402119d28c43b071e1c290a0d9c9498fb0c09d3e
  skip: none
  successes: y
  trials: n

model:
  prior: beta
  curve: 1

questions:
  lift: mean(true rate[arm == "B"]) / mean(true rate[arm == "A"]) - 1

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   precision: log_logistic(300)
