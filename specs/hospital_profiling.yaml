title: Which hospitals lose more patients than their case mix explains?
description: >-
  1,495 Medicare stays of one diagnostic group in 54 Arizona hospitals, in 1991. A ratio of 1 means
  as many deaths as a typical hospital would have with the same patients. Raw death rates differ
  widely, but with so few patients each, no hospital is clearly worse.

data:
  file: data/hospital_stays.csv
  id: patient
  successes: died

words:
  row: patient
  value: risk of death
  format: "30%"
  better: lower
  columns: {smr: standardised mortality ratio, over_80: age, died: deaths}
  levels:
    over_80: {0: patients up to 80, 1: patients over 80}
    admission: {elective: planned stays, urgent: urgent stays, emergency: emergencies}

model:
  prior: none
  curve: over_80 + admission + (1 | hospital)

questions:
  smr:
    text: What is each hospital's standardised mortality ratio?
    # Its patients' risk there, over their risk in a typical hospital.
    ask: sum(true rate) / sum(curve(without=hospital))
    per: hospital
  place:
    text: Where does each hospital rank, from the lowest ratio?
    ask: rank(-smr)
  worst:
    text: Which hospital is the worst?
    ask: P(rank(smr) == 1)
