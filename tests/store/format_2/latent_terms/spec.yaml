title: Latent terms

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  dates:
    day: '%d/%m/%Y'
  sha256: 42d6ece92f3b8cac59bee15db8ccb3b35177b334c5d46c0c0e97f5ddcc570f9f
  skip: none
  successes: y
  trials: n

model:
  prior: none
  curve: smooth(off) + walk(day) + versus(home, away) + (1 | home)

questions:
  best: max true rate
  later: curve(day="2024-06-01", home="a/b")

inference:
  engine: sparse
  draws: 100
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   off (standardised): student_t(3, 0, 2.5)
#   sd(smooth(off)): half_student_t(3, 2.5)
#   sd(home): half_student_t(3, 2.5)
#   sd(versus(home, away)): half_student_t(3, 2.5)
#   sd(walk(day)): half_student_t(3, 0.233126)
