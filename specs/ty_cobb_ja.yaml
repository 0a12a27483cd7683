title: タイ・カッブは本当に4割打者だったのか？
description: >-
  カッブは打率4割を3度記録しましたが、1シーズンの打率には運も混じります。各シーズンの打率を年齢の曲線のほうへ引き寄せて、実力でも4割に届いたシーズンがあった確率を求めます。

data:
  file: data/ty_cobb.csv
  id: year
  successes: H
  trials: AB

words:
  language: ja
  row: シーズン
  value: 打率
  format: ".300"
  better: higher
  columns: {year: 年, age: 年齢, H: 安打, AB: 打数}

model:
  prior: beta
  curve: age + age^2
  hyperpriors:
    precision: pareto(1, 1.5)

questions:
  ever_400:
    ask: P(max true average ≥ .400)
    text: 実力で4割に届いたシーズンはあったか？
  seasons_400:
    ask: count(true average >= .400)
    text: 実力で4割に届いたのは何シーズンか？
  peak_age:
    ask: peak(age)
    text: 全盛期は何歳だったか？
