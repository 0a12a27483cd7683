title: Students' ratings of lecturers, with thousands of levels crossed
data:
  value: y
model:
  curve: service + (1 | s) + (1 | d)
