title: Ty Cobb, with two seasons held out

data:
  file: data.csv
  header_row: 1
  separator: ','
  decimal: .
  encoding: utf-8
  sha256: 9a4ab2704b38a3ce77b83b6a0d0369d5d4c25205f1c41ec504976ab4d75f4fe9
  id: year
  skip: none
  successes: H
  trials: AB

model:
  prior: beta
  curve: age + age^2
  hyperpriors:
    precision: pareto(1, 1.5)

questions:
  ever_400: P(max true average >= .400)
  peak_age: peak(age)
  at_30: curve(age=30)
  ahead:
    ask: mean(curve)
    rows: forecast

forecast:
  where: year >= 1927

alternatives:
  spline:
    curve: spline(age, df=3)

inference:
  engine: auto
  draws: 400
  chains: 4
  seed: 1
  interval: 0.9

# The priors in force, defaults included:
#   intercept: student_t(3, 0, 2.5)
#   age, age^2 (standardised): normal(0, 1)
#   precision: pareto(1, 1.5)
