# R's answers for averaged predictions. It needs the packages car, jsonlite, numDeriv, sandwich and survey.
suppressMessages({library(survey); library(splines)})
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, c("low", "Mid", "top"))
tight <- glm.control(1e-13, 200)
plan <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
copies <- d[rep(seq_len(nrow(d)), d$f), ]
people <- transform(d[rep(seq_len(nrow(d)), d$m), ], y = as.numeric(sequence(d$m) <= rep(d$s, d$m)))

mean_at <- function(fit, rows, weights = rep(1, nrow(rows))) {
  frame <- model.frame(delete.response(terms(fit)), rows, xlev = fit$xlevels)
  x <- model.matrix(delete.response(terms(fit)), frame)
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  function(beta) weighted.mean(family(fit)$linkinv(x %*% beta + offset), weights)
}
delta <- function(fit, f, v = vcov(fit)) {
  slope <- numDeriv::grad(f, coef(fit))
  c(f(coef(fit)), sqrt(drop(slope %*% v %*% slope)))
}
top <- function(fit, rows, w, scale = identity) {
  high <- mean_at(fit, transform(rows, a = "top"), w); low <- mean_at(fit, transform(rows, a = "low"), w)
  function(beta) scale(high(beta)) - scale(low(beta))
}
# Each design: the rows, their weights, a fit, its covariance, and the variance of a total of influences.
jackknifed <- function(fit) {
  x <- model.matrix(fit); information <- crossprod(x * sqrt(fit$weights))
  t(sapply(split(seq_len(nrow(d)), d$g), function(own) solve(
    information - crossprod(x[own, , drop = FALSE] * sqrt(fit$weights[own])),
    colSums(sandwich::estfun(fit)[own, , drop = FALSE]))))
}
independent <- function(rows, correction = nrow(rows) / (nrow(rows) - 1)) list(
  rows = rows, w = rep(1, nrow(rows)), fit = function(f) glm(f, binomial, rows, control = tight), vcov = vcov,
  influence = function(fit) sandwich::estfun(fit) %*% vcov(fit), variance = function(u) correction * sum(u^2))
designs <- list(plain = independent(d), counted = independent(copies), trials = independent(people, 1))
designs$clustered <- modifyList(designs$plain, list(
  vcov = function(fit) crossprod(jackknifed(fit)) * (1 - 1 / length(unique(d$g))),
  influence = jackknifed, variance = function(u) sum(u^2) * (1 - 1 / length(u))))
designs$survey <- list(
  rows = d, w = d$w, fit = function(f) svyglm(f, plan, family = quasibinomial, control = tight), vcov = vcov,
  influence = function(fit) (model.matrix(fit) * (d$y - fitted(fit))) %*% fit$naive.cov / mean(d$w),
  variance = function(u) drop(vcov(svytotal(u, plan))))

answers <- lapply(designs, function(design) with(design, {
  crude <- fit(y ~ a); full <- fit(y ~ a * b + x + I(x^2) + z); v <- vcov(full)
  yes <- rows$b == "yes"
  between <- function(beta) top(full, rows[yes, ], w[yes], log)(beta) - top(full, rows[!yes, ], w[!yes], log)(beta)
  step <- function(beta) mean_at(full, transform(rows, x = x + 0.5), w)(beta) - mean_at(full, rows, w)(beta)
  share <- function(model) influence(model) %*% numDeriv::grad(top(model, rows, w), coef(model))
  list(prediction = delta(full, mean_at(full, transform(rows, a = "Mid"), w), v),
       odds_ratio = delta(full, top(full, rows, w, qlogis), v), between = delta(full, between, v),
       at = delta(full, top(full, transform(rows, x = 1), w), v), step = delta(full, step, v),
       change = c(top(full, rows, w)(coef(full)) - top(crude, rows, w)(coef(crude)), sqrt(variance(share(full) - share(crude)))))
}))
rate <- glm(count ~ a + b + x + z + offset(log(z)), poisson, d, control = tight)
answers$rate <- delta(rate, top(rate, d, rep(1, nrow(d))))
curved <- glm(y ~ b * (x + I(x^2) + I(x^3)), binomial, d, control = tight)
joint <- function(pattern) car::linearHypothesis(curved, grep(pattern, names(coef(curved)), value = TRUE))$Chisq[2]
answers$tests <- list(overall = joint("x"), nonlinear = joint("\\^"), interaction = joint(":"))
jsonlite::write_json(answers, "tests/reference/effects.json", auto_unbox = TRUE, digits = 12)
