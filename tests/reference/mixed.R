# R's answers for mixed models. It needs the packages glmmTMB, jsonlite and lme4.
suppressMessages({library(lme4); library(glmmTMB)})
set.seed(12)
n <- 600
d <- data.frame(x = round(rnorm(n), 2), z = sample(1:9, n, TRUE), a = sample(c("p", "q", "r"), n, TRUE),
                g = sample(30, n, TRUE), h = sample(letters[1:8], n, TRUE), k = sample(3, n, TRUE),
                m = sample(2:9, n, TRUE), f = sample(3, n, TRUE))
u <- rnorm(30)
eta <- with(d, -0.4 + (0.6 + 0.5 * rnorm(30)[g] + 0.2 * u[g]) * x + 0.4 * (a == "q") + 0.8 * u[g] +
  0.5 * rnorm(8)[factor(h)] + 0.5 * rnorm(90)[3 * g - 3 + k])
d <- transform(d, b = ifelse(x > 0, "yes", "no"), y = rbinom(n, 1, plogis(eta)), s = rbinom(n, m, plogis(eta)), count = rpois(n, z * exp(eta / 2) / 3))
write.csv(d, "tests/reference/mixed.csv", row.names = FALSE, quote = FALSE)

spreads <- function(terms) unname(unlist(lapply(terms, function(term) {
  correlation <- attr(term, "correlation")
  c(attr(term, "stddev"), correlation[lower.tri(correlation)])
})))
quadrature <- function(formula, family = binomial, data = d)
  do.call(glmer, list(formula, data, family, nAGQ = 50, control = glmerControl("bobyqa", tolPwrss = 1e-12)))
laplace <- function(formula, family = binomial) glmmTMB(formula, d, family)
answer <- function(fit) {
  if (inherits(fit, "merMod"))
    return(list(table = unname(coef(summary(fit))[, 1:2]), spreads = I(spreads(VarCorr(fit)))))
  list(table = unname(coef(summary(fit))$cond[, 1:2]), spreads = I(spreads(VarCorr(fit)$cond)), log_lik = c(logLik(fit)))
}
plain <- quadrature(y ~ x + a + (1 | g))
sloped <- laplace(y ~ x + a + (1 + x | g))
crossed <- laplace(y ~ x + a + (1 | g) + (1 | h))
# glmer's conditional errors take the parameters as known; here they are glmmTMB's parameters.
both <- laplace(y ~ x + a + (1 + x | g) + (1 | h))
theta <- unlist(lapply(VarCorr(both)$cond, function(v) t(chol(v))[lower.tri(v, TRUE)]))
parts <- glFormula(formula(both), d, binomial)
deviance <- updateGlmerDevfun(do.call(mkGlmerDevfun, c(parts, list(control = glmerControl(tolPwrss = 1e-12)))), parts$reTrms)
at <- unname(c(theta, fixef(both)$cond))
modes <- as.data.frame(ranef(mkMerMod(environment(deviance), list(par = at, fval = deviance(at), conv = 0), parts$reTrms, parts$fr)))
jsonlite::write_json(list(
  fits = lapply(list(
    logit = plain,
    probit = quadrature(y ~ x + a + (1 | g), binomial("probit")),
    cloglog = quadrature(y ~ x + a + (1 | g), binomial("cloglog")),
    trials = quadrature(cbind(s, m - s) ~ x + a + (1 | g)),
    poisson = quadrature(count ~ x + a + offset(log(z)) + (1 | g), poisson),
    counted = quadrature(y ~ x + a + (1 | g), data = d[rep(1:n, d$f), ]),
    sloped = sloped,
    crossed = crossed,
    both = both,
    uncorrelated = laplace(y ~ x + a + (1 | g) + (0 + x | g), binomial("probit")),
    nested = laplace(cbind(s, m - s) ~ x + a + (1 | g/k), binomial("cloglog")),
    levels = laplace(cbind(s, m - s) ~ b + (0 + b | g)),
    poisson_nested = laplace(count ~ x + a + offset(log(z)) + (1 + x | g) + (1 | k:g), poisson)
  ), answer),
  log_lik = c(logLik(plain)),
  term_tests = drop1(plain, test = "Chisq")$LRT[-1],
  slope_test = 2 * c(logLik(sloped) - logLik(laplace(y ~ x + a + (1 | g)))),
  sd_limits = c(confint(plain, "theta_", quiet = TRUE)),
  crossed_limits = unname(exp(confint(crossed, "theta_", method = "uniroot")[, 1:2])),
  sloped_limits = unname(confint(laplace(cbind(s, m - s) ~ x + a + (1 + x | g)), "theta_", method = "uniroot")[, 1:2]),
  modes = modes[c("grpvar", "term", "grp", "condval", "condsd")]
), "tests/reference/mixed.json", auto_unbox = TRUE, digits = 8)
