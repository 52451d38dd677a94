title: Contraceptive use in 60 districts of Bangladesh
data:
  path: data/contraception.csv
  derive:
    area: ifelse(urban == "Y", "Urban", "Rural")
    children: ifelse(livch == "0", "None", "Some")
    years: age + 30
  labels:
    use: Contraceptive use
    district: District
    area: Area
    children: Living children
    years: Approximate age
outcome:
  column: use
  event: Y
  labels: {event: Uses contraception, other: Does not}
models:
  pooled: use ~ area + children + years + I(years^2)
  districts: use ~ area + children + years + I(years^2) + (1 | district)
