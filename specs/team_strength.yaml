title: Which was the Bundesliga's strongest team in 2008-09?
description: >-
  Ratings from the goal difference of all 306 games. A season is short enough for luck to reorder
  the top, so even the champions are not sure to have been the strongest.

data:
  file: data/bundesliga.csv
  id: [home, away]
  define:
    team: home  # every team has home games, so this lists them all
  value: home_goals - away_goals

words:
  row: game
  value: goal difference
  format: "0.00 goals"
  better: higher
  columns: {rating: margin over an average team}

model:
  curve: versus(home, away)  # the home team's strength less the visitor's

questions:
  rating:
    text: By how many goals would each team beat an average one, on neutral ground?
    ask: curve(home=team) - intercept
    per: team
  strongest:
    text: Which team was the strongest?
    ask: P(rank(rating) == 1)
  home_advantage:
    text: How many goals is playing at home worth?
    ask: intercept
