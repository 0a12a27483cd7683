title: Words that have since changed

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 8809a70a1ccbf1bccfa2fccef32f6d8229c366145a2716183ddfe777dbb3bd6a
  id: k
  skip: none
  successes: y
  trials: n

model:
  prior: none
  curve: arm + log(dose) + (1 | site:arm)
  learn_from: site != "f"

questions:
  effect: average(arm="B") - average(arm="A")
  typical: curve(arm="B")
  overall: mean(true rate, weight=N)
  weight: mean(shrinkage)
  outside: mean(true rate[site == "f"])

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   arm, log(dose) (standardised): student_t(3, 0, 2.5)
#   sd(site:arm): half_student_t(3, 2.5)
