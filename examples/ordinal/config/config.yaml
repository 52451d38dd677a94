title: The importance of religion in Canada, 2011
data:
  path: data/ces11.csv
  derive:
    religion: >-
      factor(importance, levels = c("not", "notvery", "somewhat", "very"),
             labels = c("Not at all", "Not very", "Somewhat", "Very"))
    degree: education %in% c("bachelors", "higher")
    region: >-
      case_when(province %in% c("NB", "NL", "NS", "PE") ~ "Atlantic",
                province %in% c("AB", "MB", "SK") ~ "Prairies",
                province == "BC" ~ "British Columbia", province == "QC" ~ "Quebec",
                TRUE ~ "Ontario")
  levels:
    region: [Ontario, Atlantic, Quebec, Prairies, British Columbia]
  labels:
    religion: Importance of religion
    gender: Gender
    degree: University degree
    urban: Area
    region: Region
outcome: {column: religion, family: ordinal}
design: {weights: weight, weight_kind: sampling, strata: province}
models:
  ordinal: religion ~ gender + degree + urban + region
  # The same terms, with no slope shared between the classes
  multinomial: {formula: religion ~ gender + degree + urban + region, family: multinomial}
effects:
  - {of: gender}
