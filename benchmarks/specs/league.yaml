title: The league's aging curve, with a curve for each player and an effect for each season
data:
  id: [player, year]
  label: name
  define:
    z: (age - 28) / 5
  successes: H
  trials: AB
model:
  prior: beta
  curve: z + z^2 + (1 + z + z^2 || player) + (1 | year)
