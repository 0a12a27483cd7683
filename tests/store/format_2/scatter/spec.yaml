title: Default scatter

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 78a0efe2128b705b61b92c49985ed9d686acd4eec64fc131d173e38d523c6ee9
  skip: none
  value: v

model:
  prior: none
  curve: arm

questions:
  gap: curve(arm="B") - curve(arm="A")

inference:
  engine: sparse
  draws: 100
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 10.465, 23.9218)
#   arm (standardised): student_t(3, 0, 5.98046)
#   noise: half_normal(5.98046)
#   scatter: normal(0, 1.5)
