# R's answers for ordinal, multinomial and conditional models.
# It needs the packages jsonlite, nnet, ordinal, pROC, sandwich, survey and survival.
suppressMessages({library(survey); library(survival)})
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, c("low", "Mid", "top"))
d$grade <- factor(findInterval(d$s / d$m, c(0.3, 0.45, 0.65)), ordered = TRUE)
new <- head(d, 3)[c("x", "z", "a", "b")]
answer <- function(fit, estimate = coef(fit), ...)
  list(estimate = unname(estimate), std_error = unname(sqrt(diag(vcov(fit)))), log_lik = as.numeric(logLik(fit)), ...)
clm <- function(formula, ...) eval(substitute(ordinal::clm(formula, data = d, control = list(gradTol = 1e-9), ...)))
ordinal <- lapply(c(logit = "logit", probit = "probit", cloglog = "cloglog"), function(link) {
  fit <- eval(bquote(clm(grade ~ x + a * b + offset(z / 10), link = .(link))))
  answer(fit, predicted = unname(predict(fit, new)$fit), low = unname(predict(fit, new, interval = TRUE)$lwr))
})
plain <- clm(grade ~ x + a)
design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
surveyed <- svyolr(grade ~ x + a, design, control = list(reltol = 1e-15))
multinom <- function(formula, ...) eval(substitute(nnet::multinom(formula, d, reltol = 1e-16, maxit = 2000, trace = FALSE, Hess = TRUE, ...)))
free <- multinom(grade ~ x + a)
weighted <- multinom(grade ~ x + a, weights = w / mean(w))
# The design's variance of the weighted multinomial's influence function
scores <- (model.matrix(~ 0 + grade, d) - fitted(weighted))[, -1]
x <- model.matrix(~ x + a, d)
influence <- do.call(cbind, lapply(1:3, function(k) x * scores[, k])) %*% vcov(weighted) / mean(d$w)
clogit_of <- function(formula) clogit(formula, d, control = coxph.control(eps = 1e-11, toler.chol = 1e-13))
# Rao's tests, from a larger model's numerical derivatives at the smaller one's maximum
rao <- function(log_lik, at) {
  score <- sapply(seq_along(at), function(i) { h <- 1e-5 * (seq_along(at) == i); (log_lik(at + h) - log_lik(at - h)) / 2e-5 })
  drop(score %*% solve(-optimHess(at, log_lik, control = list(ndeps = rep(1e-4, length(at)))), score))
}
own <- cbind(seq_len(nrow(d)), as.integer(d$grade))
parallel <- function(z) rao(function(b) {
  bounds <- outer(-drop(x[, -1] %*% b[4:6]), b[1:3], "+") + cbind(0, z %*% matrix(b[-(1:6)], ncol(z)))
  sum(log(t(apply(cbind(0, plogis(bounds), 1), 1, diff))[own]))
}, c(coef(plain), rep(0, 2 * ncol(z))))
# Each half of the rows is predicted by the other.
half <- seq_len(nrow(d)) %% 2
held <- matrix(0, nrow(d), 4)
for (k in 0:1) held[half == k, ] <- predict(ordinal::clm(grade ~ x + a, data = d[half != k, ]), d[half == k, c("x", "a")])$fit
is <- model.matrix(~ 0 + grade, d)
within_halves <- function(j) weighted.mean(
  sapply(0:1, function(k) pROC::auc(is[half == k, j], held[half == k, j], direction = "<", quiet = TRUE)),
  tapply(is[, j], half, function(y) sum(y) * sum(1 - y)))
jsonlite::write_json(list(
  parallel = c(parallel(x[, 2, drop = FALSE]), parallel(x[, 3:4])),
  held_out = list(
    predicted = held[1:3, ], log_loss = -mean(log(held[own])), brier = mean(rowSums((is - held)^2)),
    auc = sapply(1:4, within_halves), observed_expected = unname(colSums(is) / colSums(held)),
    calibration_slope = sapply(1:4, function(j) coef(glm(is[, j] ~ qlogis(held[, j]), binomial))[[2]]),
    confusion = c(table(factor(max.col(held, "first"), 1:4), d$grade))),
  ordinal = ordinal,
  term_tests = drop1(plain, test = "Chisq")$LRT[-1],
  profile = unname(confint(profile(plain, control = list(gradTol = 1e-9), step.warn = 0, nsteps = 40, max.steps = 100))),
  counted = answer(clm(grade ~ x + a, weights = f)),
  surveyed = list(estimate = unname(coef(surveyed))[c(4:6, 1:3)], std_error = unname(SE(surveyed))[c(4:6, 1:3)]),
  multinomial = answer(free, c(t(coef(free))), predicted = unname(predict(free, new, "probs"))),
  multinomial_surveyed = list(estimate = c(t(coef(weighted))), std_error = unname(SE(svytotal(influence, design)))),
  conditional = list(answer(clogit_of(y ~ x + a * b + strata(g))), answer(clogit_of(y ~ x + z + offset(k / 5) + strata(stratum, b))),
                     answer(clogit_of(rare ~ x + z + strata(g))))
), "tests/reference/classes.json", auto_unbox = TRUE, digits = 12)
