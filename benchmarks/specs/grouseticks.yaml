title: Ticks on grouse chicks
data:
  id: INDEX
  events: TICKS
  exposure: 1
model:
  prior: log-normal  # lme4's (1 | INDEX)
  curve: factor(YEAR) + HEIGHT + (1 | BROOD) + (1 | LOCATION)
