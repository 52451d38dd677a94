# R's answers for the negative binomial. It needs the packages jsonlite, MASS and survey.
suppressMessages(library(survey))
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, c("low", "Mid", "top"))
nb <- function(formula, data = d, ...) MASS::glm.nb(formula, data, control = glm.control(1e-13, 200), ...)
full <- nb(wild ~ x + a + offset(log(z)))
drop <- function(smaller) 2 * as.numeric(logLik(full) - logLik(smaller))
poisson <- glm(formula(full), poisson, d)
counted <- MASS::glm.nb(formula(full), d, weights = f, control = glm.control(1e-13, 200))
weighted <- suppressWarnings(MASS::glm.nb(formula(full), d, weights = w / mean(w), control = glm.control(1e-13, 200)))
design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
surveyed <- svyglm(formula(full), design, family = MASS::negative.binomial(weighted$theta), control = glm.control(1e-13, 200))
held_out <- numeric(nrow(d))
for (fold in 1:5) held_out[d$fold == fold] <- predict(nb(formula(full), d[d$fold != fold, ]), d[d$fold == fold, ], "response")
at <- function(level) mean(predict(full, transform(d, a = level), "response"))
limit <- uniroot(function(value) drop(nb(wild ~ a + offset(log(z) + held * x), transform(d, held = value))) - qchisq(0.95, 1),
                 coef(full)[["x"]] + c(0.01, 0.5), tol = 1e-10)$root
jsonlite::write_json(list(
  estimate = unname(coef(full)), std_error = unname(sqrt(diag(vcov(full)))), theta = full$theta,
  theta_error = full$SE.theta, log_lik = as.numeric(logLik(full)), aic = AIC(full), deviance = deviance(full),
  against_poisson = drop(poisson), term_tests = c(drop(nb(wild ~ a + offset(log(z)))), drop(nb(wild ~ x + offset(log(z))))),
  profile_high = limit, effect = at("top") - at("low"), held_out = held_out, cook = unname(head(cooks.distance(full))),
  counted = list(estimate = unname(coef(counted)), theta = counted$theta),
  surveyed = list(estimate = unname(coef(surveyed)), std_error = unname(SE(surveyed)), theta = weighted$theta)
), "tests/reference/negative_binomial.json", auto_unbox = TRUE, digits = 12)
