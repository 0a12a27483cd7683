title: Who is really rated best?
description: Star counts for one department's lecturers, as a shop would have them for its products.

data:
  file: data/lecture_ratings.csv
  rating: stars
  count: n

words: {row: rating, value: number of stars, better: higher}

model:
  curve: (1 | lecturer)

questions:
  pleased:
    text: What share of all ratings would be four or five stars?
    ask: mean(share(outcome >= 4))
  stars_of:
    text: What is each one's true mean rating?
    ask: mean(true value)
    per: lecturer
  best:
    text: Who is truly rated best?
    ask: P(rank(stars_of) == 1)
