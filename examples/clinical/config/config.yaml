title: Predicting diabetes in Pima women
data:
  path: data/training.csv
  labels:
    type: Diabetes
    glu: Plasma glucose (mg/dL)
    bmi: Body mass index
    age: Age (years)
    ped: Family history score
outcome:
  column: type
  event: Yes
  labels: {event: Diabetic, other: Not diabetic}
models:
  glucose: type ~ glu
  no blood test: type ~ bmi + age + ped
  full: type ~ glu + bmi + age + ped
inference:
  intervals: profile
  bootstrap: 500
classification:
  thresholds: [0.3, 0.5]
  costs: {false_positive: 1, false_negative: 4}
validation:
  repeats: 5
  test_data: data/test.csv
predict:
  path: data/new_patients.csv
