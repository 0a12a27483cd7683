title: How will the 2008-09 Bundesliga end?
description: >-
  The season as it stood on 1 April, with nine rounds to play. The rest is played out thousands of
  times, so the ranges hold both the luck of the games and the doubt about how good each team is.

data:
  file: data/fixtures.csv  # a row for each match; FTHG and FTAG are blank until it is played
  stack:
    name: venue
    labels: [at home to, away to]
    columns: {team: [HomeTeam, AwayTeam], opponent: [AwayTeam, HomeTeam], goals: [FTHG, FTAG]}
  id: [team, venue, opponent]
  events: goals
  exposure: 1

words:
  row: game
  value: scoring rate
  format: "0.00 goals"
  better: higher
  columns:
    points: final total of points
    Date: date
    HomeTeam: the home side

model:
  prior: none
  # attack, the other side's defence, and a strength that helps both
  curve: venue + drift(Date | team) + drift(Date | opponent) + drift(Date | versus(team, opponent))

forecast: {where: goals == ""}

questions:
  scored: {ask: 'if(goals == "", future_count(1), goals)', rows: all, show: false}
  # its goals, less those of the match's other side
  margin: {ask: "2 * scored - sum(scored, per=[Date, HomeTeam])", show: false}
  points: {text: How will the table end?, ask: sum(3 * (margin > 0) + (margin == 0)), per: team}
  goal_difference: {ask: sum(margin), per: team, show: false}
  title: {text: Who will be champions?, ask: "P(rank(points, then=goal_difference) == 1)"}
  win: {text: Home wins, ask: P(margin > 0), rows: forecast, where: team == HomeTeam}
  draw: {text: Draws, ask: P(margin == 0), rows: forecast, where: team == HomeTeam}
  loss: {text: Away wins, ask: P(margin < 0), rows: forecast, where: team == HomeTeam}
  attack: {text: Goals scored now, ask: 'curve(team=team, Date="2009-04-01")', per: team}
  defence: {text: Goals let in now, ask: 'curve(opponent=opponent, Date="2009-04-01")', per: opponent}
