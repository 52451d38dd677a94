# Rao's score test of the spline that the check of linearity adds. Run from the repository's root.
data <- read.csv("tests/reference/data.csv")
at <- unname(quantile(data$x, c(0.01, 0.05, 0.35, 0.65, 0.95, 0.99)))
data$bends <- Hmisc::rcspline.eval(pmin(pmax(data$x, at[1]), at[6]), knots = at[2:5])
answers <- lapply(c(logit = "logit", cloglog = "cloglog"), function(link) {
  line <- glm(y ~ x + z, binomial(link), data, epsilon = 1e-14)
  anova(line, update(line, . ~ . + bends), test = "Rao")[2, "Pr(>Chi)"]
})
jsonlite::write_json(answers, "tests/reference/curvature.json", auto_unbox = TRUE, digits = NA)
