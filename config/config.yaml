# yaml-language-server: $schema=schema.json
title: Extramarital affairs and marital happiness
data:
  path: data/raw/affairs.csv
  derive:
    everaffair: nbaffairs > 0
  labels:
    everaffair: Affair in the past year
    rate: Marriage rating
    sex: Sex
    ym: Years married
outcome:
  column: everaffair
  labels: {event: At least once, other: Never}
models:
  null: everaffair ~ 1
  rate: everaffair ~ rate
  quadratic: everaffair ~ ym + factor(sex) + rate + I(rate^2)
  saturated: {method: saturated}
inference:
  bootstrap: 2000
validation:
  folds: 10
classification:
  thresholds: [0.2, 0.5, 0.8]
report:
  smallest_group: 1  # the data is public; with confidential data, remove this line
likelihood_grid:
  model: rate
  ranges: [[-1, 1], [-1, 1]]
  points: 500
  probes: [[0, 0], [-1, 2]]
