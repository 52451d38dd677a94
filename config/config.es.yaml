# yaml-language-server: $schema=schema.json
# El estudio de config.yaml, en español: snakemake --configfile config/config.es.yaml
title: Infidelidad y felicidad matrimonial
language: es
results: resultados
data:
  path: data/raw/affairs.csv
  derive:
    everaffair: nbaffairs > 0
    sexo: ifelse(sex == "male", "Hombre", "Mujer")
  levels:
    sexo: [Mujer, Hombre]
  labels:
    everaffair: Infidelidad en el último año
    rate: Valoración del matrimonio
    sexo: Sexo
    ym: Años de matrimonio
outcome:
  column: everaffair
  labels: {event: Al menos una vez, other: Nunca}
models:
  nulo: everaffair ~ 1
  valoración: everaffair ~ rate
  cuadrático: everaffair ~ ym + sexo + rate + I(rate^2)
  saturado: {method: saturated}
inference:
  bootstrap: 2000
validation:
  folds: 10
classification:
  thresholds: [0.2, 0.5, 0.8]
report:
  smallest_group: 1  # los datos son públicos; con datos confidenciales, borre esta línea
likelihood_grid:
  model: valoración
  ranges: [[-1, 1], [-1, 1]]
  points: 500
  probes: [[0, 0], [-1, 2]]
