title: Pleuropneumonia in 15 herds of cattle
data:
  id: [herd, period]
  successes: incidence
  trials: size
model:
  prior: none
  curve: factor(period) + (1 | herd)
