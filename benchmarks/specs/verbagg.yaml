title: Verbal aggression, with people crossed with items
data:
  id: [id, item]
  successes: r2 == "Y"
model:
  prior: none
  curve: Anger + Gender + btype + situ + (1 | id) + (1 | item)
