title: High cholesterol in US adults, NHANES 2009–2010
data:
  path: data/nhanes.csv
  derive:
    age: factor(agecat, levels = 1:4, labels = c("Under 20", "20–39", "40–59", "60 and over"))
    sex: factor(RIAGENDR, levels = 1:2, labels = c("Male", "Female"))
    origin: factor(race, levels = c(2, 1, 3, 4), labels = c("White", "Hispanic", "Black", "Other"))
  # A subgroup: the errors still count the whole design's clusters.
  filter: age != "Under 20"
  labels:
    HI_CHOL: High cholesterol
    age: Age
    sex: Sex
    origin: Race and ethnicity
outcome:
  column: HI_CHOL
  labels: {event: Over 240 mg/dL, other: Up to 240 mg/dL}
design:
  weights: WTMEC2YR
  weight_kind: sampling
  cluster: SDMVPSU
  strata: SDMVSTRA
models:
  age: HI_CHOL ~ age
  additive: HI_CHOL ~ age + sex + origin
  interaction: HI_CHOL ~ age * sex + origin
classification:
  thresholds: [0.15]
