title: Every career's average, with a curve on playing time
data:
  id: player
  label: name
  successes: H
  trials: AB
model:
  prior: beta
  curve: log(AB)
