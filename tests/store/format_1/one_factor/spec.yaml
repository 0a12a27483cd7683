title: One factor

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: daea32380d564f40854cada37fde97e327d43c87f10784a2c48185724668633d
  skip: none
  value: v

model:
  prior: none
  curve: arm

questions:
  gap: curve(arm="B") - curve(arm="A")
  noise: noise
  new: P(max future(1) > 15)

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 10.0937, 6.11159)
#   arm (standardised): normal(0, 6.11159)
#   noise: half_normal(6.11159)
