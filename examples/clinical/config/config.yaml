title: Predicting diabetes in Pima women
data:
  path: data/training.csv
  derive:
    age_group: ifelse(age < 30, "Under 30", "30 or over")
  labels:
    type: Diabetes
    npreg: Pregnancies
    glu: Glucose at 2 hours (mg/dL)
    bp: Diastolic pressure (mmHg)
    skin: Triceps skinfold (mm)
    bmi: Body mass index (kg/m²)
    ped: Family history score
    age: Age (years)
    age_group: Age group
outcome:
  column: type
  event: Yes
  labels: {event: Diabetic, other: Not diabetic}
imputation: {datasets: 50}
models:
  full: type ~ glu + bmi + age + npreg + log(ped) + bp + skin
  lasso:
    formula: type ~ glu + bmi + age + npreg + log(ped) + bp + skin
    method: lasso
report:
  aim: predict
inference:
  bootstrap: 50  # so that the example is quick; for a paper, take 500
classification:
  thresholds: [0.2, 0.5]
  costs: {false_positive: 1, false_negative: 4}
validation:
  repeats: 1
  test_data: data/test.csv
  by: [age_group]
predict:
  path: data/new_patients.csv
