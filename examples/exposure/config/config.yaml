title: Quitting smoking and death, NHEFS 1971–1992
data:
  path: data/nhefs.csv
  derive:
    quit: factor(qsmk, levels = 0:1, labels = c("Kept smoking", "Quit"))
    gender: factor(sex, levels = 0:1, labels = c("Men", "Women"))
  labels:
    death: Death in 1983–1992
    quit: Smoking by 1982
    gender: Sex
    age: Age in 1971
    race: Race
    education: Education
    smokeintensity: Cigarettes a day
    smokeyrs: Years of smoking
    exercise: Exercise
    wt71: Weight (kg)
outcome:
  column: death
  labels: {event: Died, other: Survived}
models:
  crude: death ~ quit
  # Only what was measured in 1971, before anyone quit. Later weight could be a mediator.
  adjusted: >-
    death ~ quit * gender + ns(age, 3) + race + factor(education) + smokeintensity + smokeyrs
    + factor(exercise) + ns(wt71, 3)
effects:
  - {of: quit}
  - {of: quit, by: gender}
report:
  aim: explain
  model: adjusted
  smallest_group: 1
