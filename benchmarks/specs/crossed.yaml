title: Binary rows in two crossed groupings
data:
  successes: y
  trials: 1
model:
  curve: x + (1 | a) + (1 | b)
