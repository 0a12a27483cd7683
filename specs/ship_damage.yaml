title: How often are cargo ships damaged?
description: Incidents for each 1,000 months of service, by type of ship and year of building.

data:
  file: data/ship_damage.csv
  id: [type, year, period]
  events: incidents
  exposure: service / 1000  # rows with no service get an estimate from the prior

words: {row: [class of ship, classes of ship], value: damage rate, format: "0.0", better: lower}

model:
  prior: gamma
  curve: factor(type) + factor(period)

questions:
  later_is_worse:
    text: Was damage more frequent from 1975 on?
    ask: P(coef(period, 75) > 0)
  by_type:
    ask: mean(true rate)
    per: type
