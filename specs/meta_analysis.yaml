title: Do anti-infective catheters prevent bloodstream infections?
description: >-
  A meta-analysis of 18 trials' 2×2 tables. Six have an arm with no infection, and stay in as they
  are. The effect in a typical study is clear, but studies differ so much that a new one could find
  none.

data:
  file: data/catheters.csv  # one row for each arm; the counts are fitted, so a zero needs no correction
  id: [study, arm]
  define:
    treated: arm == "treated"
  successes: infections
  trials: patients

words:
  row: arm
  value: risk of infection
  format: "3.0%"
  better: lower
  columns: {treated: catheter}
  levels: {treated: {0: usual catheters, 1: anti-infective catheters}}

model:
  prior: none
  # Each study has its own level of risk, and its own effect of treatment.
  curve: treated + (1 + treated || study)

forecast:
  rows:
    - {study: a new study, arm: standard}
    - {study: a new study, arm: treated}

questions:
  odds_ratio:
    text: What is the odds ratio in a typical study?
    ask: exp(coef(treated))
  new_study:
    text: What would the true odds ratio be in a new study?
    ask: exp(logit(true rate[treated == 1]) - logit(true rate[treated == 0]))
    rows: forecast
  each_study:
    text: What was it in each study?
    ask: exp(logit(true rate[treated == 1]) - logit(true rate[treated == 0]))
    per: study
