title: Reaction times under sleep deprivation
data:
  id: [Subject, Days]
  value: Reaction
model:
  curve: Days + (1 + Days | Subject)
