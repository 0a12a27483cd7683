title: No intercept

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 69ffae76861fc3a63edfe4e68fdc1f5350cc22451c12e57c83a32fe70b802cb2
  skip: none
  value: v
  se: se

model:
  prior: normal
  curve: 0 + kind + spline(x, 3) + hinge(x, 7) + offset(base)

questions:
  typical: curve(x=4)
  beyond: curve(x=12, kind="v")
  spread: spread

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   kind (standardised): normal(0.219203, 4.68352)
#   spline(x, 3) (standardised): normal(9.8334e-17, 4.68352)
#   spline(x, 3) (standardised): normal(4.9167e-17, 4.68352)
#   spline(x, 3) (standardised): normal(1.96668e-16, 4.68352)
#   hinge(x, 7) (standardised): normal(-4.06857e-16, 4.68352)
#   spread: log_logistic(1.5, 2)
