title: Students' ratings of lecturers, as ordered levels
data:
  rating: y
model:
  curve: service + (1 | s) + (1 | d)
