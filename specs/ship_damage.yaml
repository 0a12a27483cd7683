title: How often are cargo ships damaged?
description: >-
  Incidents for each 1,000 months of service, by type of ship and period of service. Some classes
  sailed far more than others, so raw counts mislead, and a class with little service borrows from
  its type.

data:
  file: data/ship_damage.csv
  id: [type, year, period]
  events: incidents
  exposure: service / 1000  # rows with no service get an estimate from the prior

words:
  row: [class of ship, classes of ship]
  value: damage rate
  format: "0.0"
  better: lower
  columns: {period: period of service, year: built from, incidents: damage incidents}
  levels:
    period: {60: 1960–74, 75: 1975–79}
    year: {60: 1960, 65: 1965, 70: 1970, 75: 1975}

model:
  prior: gamma
  curve: factor(type) + factor(period)

questions:
  by_type:
    text: How many incidents does each type have in 1,000 months?
    ask: mean(true rate)
    per: type
  later_is_worse:
    text: Was damage more frequent from 1975 on?
    ask: P(coef(period, 75) > 0)
  how_much:
    text: By how much?
    ask: exp(coef(period, 75))
