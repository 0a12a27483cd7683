title: Separately

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: e3bb1f0246b5d6de5aa86e2bcbb9808c9a30e2b7e0017c398af014d932be3be7
  id: [player, age]
  skip: none
  successes: y
  trials: n

model:
  prior: beta
  curve: age + age^2
  separately: player

questions:
  at_27: curve(age=27)
  slope: coef(age)
  best: P(max true rate > .31)

inference:
  engine: auto
  draws: 200
  chains: 4
  seed: 1
  interval: 0.9
