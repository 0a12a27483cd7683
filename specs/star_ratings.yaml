title: Who is really rated best?
description: >-
  Star counts for one department's lecturers, as a shop would have them for its products. A few
  ratings can put anyone on top, so each mean is pulled toward the rest by as much as its ratings
  are few.

data:
  file: data/lecture_ratings.csv
  rating: stars
  count: n

words:
  row: rating
  value: number of stars
  better: higher
  columns: {n: ratings}

model:
  curve: (1 | lecturer)

questions:
  stars_of:
    text: What is each one's true mean rating?
    ask: mean(true value)
    per: lecturer
  best:
    text: Who is truly rated best?
    ask: P(rank(stars_of) == 1)
  pleased:
    text: What share of all ratings would be four or five stars?
    ask: mean(share(outcome >= 4))
