title: Text columns

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 36b9b210bb27eec3a035427826df3a1bf3820aaa4dfcd6cf0c416e90efff4096
  id: [day, shop, price]
  skip: none
  events: y
  exposure: n

model:
  prior: gamma
  curve: iso + off

questions:
  at_20: curve(off="20%")
  on_the_3rd: curve(iso="2024-02-03", off="5%")
  late:
    ask: mean(curve)
    where: day >= "2/1/2024"
  high:
    ask: mean(curve)
    where: off > "25%"
  by_day:
    ask: mean(curve)
    per: day

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, -3.10768, 2.5)
#   iso, off (standardised): normal(0, 1)
#   precision: log_logistic(45.375)
