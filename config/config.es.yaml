# yaml-language-server: $schema=schema.json
# El estudio de config.yaml, en español: snakemake --configfile config/config.es.yaml
title: Infidelidad y felicidad matrimonial
language: es
results: resultados
data:
  path: data/raw/affairs.csv
  derive:
    everaffair: nbaffairs > 0
  labels:
    everaffair: Infidelidad en el último año
    rate: Valoración del matrimonio
    sex: Sexo
    ym: Años de matrimonio
outcome:
  column: everaffair
  labels: {event: Al menos una vez, other: Nunca}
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
  smallest_group: 1  # los datos son públicos; con datos confidenciales, borre esta línea
likelihood_grid:
  model: rate
  ranges: [[-1, 1], [-1, 1]]
  points: 500
  probes: [[0, 0], [-1, 2]]
