title: How did Puerto Rico's death rate move after Hurricane Maria?
description: >-
  Deaths on each day from 2015 on. The hurricane struck on 20 September 2017. A day's count is
  noisy, so the true rate is followed as a level that moves a little each day.

data:
  file: data/puerto_rico.csv
  id: date
  events: deaths
  exposure: 1

words:
  row: day
  value: daily death rate
  format: "80"
  better: lower
  columns: {excess: number of deaths beyond those of a year before}

model:
  prior: gamma
  curve: walk(date)  # the level moves a little each day, and the moves last

forecast:
  where: date >= "2018-04-01"

questions:
  excess:
    text: How many more deaths came in the rest of 2017 than in the same days of 2016?
    ask: >-
      sum(true rate[date >= "2017-09-20" and year(date) == 2017])
      - sum(true rate[date >= "2016-09-20" and year(date) == 2016])
  worst_day:
    text: When was the rate highest?
    ask: peak(date)
