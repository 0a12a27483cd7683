title: Which of 6,830 genes are raised in ovarian cancer?
description: >-
  Many tests at once, of which most have no effect at all. Hundreds would pass a usual test by luck,
  so the model learns the share with no effect, and lists only those that it is sure enough of. It
  takes the genes to be independent, which the caution questions.

data:
  file: data/ovarian_genes.csv
  id: gene
  value: d
  se: se

words: {row: gene, value: standardised difference}

model:
  zeros: 1

questions:
  raised:
    text: Which are truly raised, at a false-discovery rate of 5%?
    ask: P(true value > 0)
    fdr: 0.05
  unaffected:
    text: What share of the genes have no effect?
    ask: zeros
