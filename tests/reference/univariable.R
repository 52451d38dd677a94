# Each variable alone, for tests/test_manuscript.py. Run from the project's root.
suppressMessages({library(splines); library(survey)})
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, levels = c("low", "Mid", "top"))
columns <- function(fit) list(estimate = unname(coef(fit)[-1]), std_error = unname(sqrt(diag(vcov(fit)))[-1]))
logit <- function(formula) glm(formula, binomial, d, control = list(epsilon = 1e-14))
wald <- function(fit) {
  b <- coef(fit)[-1]
  pchisq(drop(b %*% solve(vcov(fit)[-1, -1], b)), length(b), lower.tail = FALSE)
}
design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
writeLines(jsonlite::toJSON(list(
  a = columns(logit(y ~ a)), x = columns(logit(y ~ x)),
  z = columns(logit(y ~ ns(z, 3))), z_p = wald(logit(y ~ ns(z, 3))),
  survey_a = columns(svyglm(y ~ a, design, family = quasibinomial, control = list(epsilon = 1e-14))),
  survey_rates = unname(coef(svyby(~y, ~a, design, svymean)))
), digits = NA, auto_unbox = TRUE), "tests/reference/univariable.json")
