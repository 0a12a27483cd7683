title: Did job training raise earnings?
description: >-
  An experiment whose outcome is like revenue per visitor: zero for many, and skewed for the rest.
  Training may change both who earns and how much, so the model has a part for each, and the answer
  adds them up.

data:
  file: data/job_training.csv
  value: earnings

words:
  row: [person, people]
  value: income in 1978
  format: "$1,000"
  better: higher
  levels: {arm: {training: the trained, control: the untrained}}

model:
  likelihood: gamma
  curve: arm
  zeros: arm

questions:
  lift:
    text: How much more does a trained person earn, those without earnings included?
    ask: average(arm="training") - average(arm="control")
  helps:
    text: Does training raise mean earnings?
    ask: P(lift > 0)
  working:
    text: How much larger is the share who earn anything?
    ask: mean(share(outcome > 0, arm="training") - share(outcome > 0, arm="control"))
