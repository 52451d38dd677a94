# R's answers, which the tests compare with. Run `make answers` from the repository's root.
# It needs the packages brglm2, car, jsonlite, pROC and survey.
suppressMessages({library(survey); library(splines); library(pROC)})
set.seed(2027)
n <- 240
d <- data.frame(
  x = round(rnorm(n), 3), z = round(runif(n, 1, 9), 2), k = sample(0:3, n, TRUE),
  a = sample(c("low", "Mid", "top"), n, TRUE), b = sample(c("no", "yes"), n, TRUE),
  g = sprintf("g%02d", sample(rep(1:30, 8))), year = sample(2001:2020, n, TRUE),
  stratum = rep(1:4, each = 60), psu = rep(rep(1:6, each = 10), 4), fold = sample(rep(1:5, 48)),
  w = round(runif(n, 10, 90), 1), f = sample(1:4, n, TRUE), m = sample(5:30, n, TRUE))
eta <- with(d, -0.9 + 0.7 * x + 0.12 * z + 0.5 * (b == "yes") - 0.4 * (a == "top"))
d$y <- rbinom(n, 1, plogis(eta))
d$s <- rbinom(n, d$m, plogis(eta))
d$count <- rpois(n, d$z * exp(eta / 2))
d$wild <- rnbinom(n, mu = d$z * exp(eta / 2), size = 1.5)
d$size <- round(rgamma(n, 8, 8 / (6 + eta)), 3)
d$gap <- replace(d$x, seq(3, n, 11), NA)
d$rare <- as.integer(d$y == 1 & runif(n) < 0.1)
d$split <- as.integer(d$x > 0)
write.csv(d, "tests/reference/data.csv", row.names = FALSE, na = "", quote = FALSE)
for (name in c("a", "b")) d[[name]] <- factor(d[[name]], unique(d[[name]][order(tolower(d[[name]]))]))
tight <- glm.control(1e-15, 300)
head_of <- function(x) unname(head(x, 12))

# Model matrices, on the training rows and replayed on new ones
new <- transform(head(d, 6), x = c(-4, -1, 0, 0.5, 2, 5), z = c(1.5, 2, 4, 6, 8, 8.5))
designs <- c(
  "a * b", "a:b", "0 + a:b", "a + a:b", "b:a + a", "a/x", "a/(b + x)", "x %in% a", "(a + b + x)^2",
  "(a + b + x)^3 - a:b:x", "(a + x) * (b + z)", "0 + x + a + b", "a * x - 1", "-1 + x:a + b",
  "x:z:a + z", "a:x + a:b", "poly(x, 3) * b", "poly(z, degree = 2, raw = TRUE)", "poly(x, 1)",
  "a:poly(x, 2)", "ns(x, df = 4)", "ns(z, 2):b", "ns(x, knots = c(-1, 0.5))",
  "splines::ns(z, knots = 4, Boundary.knots = c(2, 8))", "scale(x) + scale(z, scale = FALSE)",
  "factor(k) * x", "relevel(a, ref = \"top\")", "relevel(factor(k), ref = \"2\")", "relevel(a, 2)",
  "factor(k, levels = c(3, 2, 1, 0), labels = c(\"d\", \"c\", \"b\", \"a\"))", "I(x > 0) * b",
  "0 + I(z > 5)", "I(x^2) + I(-x^3) + I(1/z) + log(z, 2) + I(x*1e5) + I(z/100000) + I(x - .50)",
  "cut(z, c(0, 2.5, 5, 10))", "cut(z, breaks = c(1, 5, 9), right = FALSE, include.lowest = TRUE)",
  "as.numeric(factor(year))", "ifelse(b == \"yes\", x, 0) + pmin(z, 5) + sqrt(z)", "I(k %in% c(1, 2))",
  "(z > 5) * x", "g * x", "g:b + z", "g:poly(z, 2) + a")
matrices <- lapply(designs, function(right) {
  frame <- model.frame(as.formula(paste("~", right)), d)
  x <- model.matrix(terms(frame), frame)
  again <- if (!grepl("as.numeric|relevel\\(factor", right))
    model.matrix(terms(frame), model.frame(terms(frame), new, xlev = .getXlevels(terms(frame), frame)))
  mix <- sqrt(seq_len(ncol(x)))
  list(right = right, names = I(colnames(x)), sums = I(unname(colSums(x * seq_len(n)))),
       replayed = if (!is.null(again)) unname(drop(again %*% mix)))
})

expressions <- c(
  "-x^2", "2^-k", "2^k^2", "-2^2 + k", "z - k - 1", "z / 2 * k", "k %% 2", "-k %/% 2", "!k > 1", "!k & x > 0",
  "gap > 0 & k > 1", "gap > 0 | k > 1", "!(gap > 0)", "is.na(gap)", "gap %in% c(NA, 1)", "k %in% 1:2 + 1",
  "ifelse(gap > 0, z, -1)", "ifelse(is.na(gap), NA, k)", "pmax(gap, 0)", "(x > 0) + (k > 0)", "log1p(k)",
  "log10(z) + log2(z) + exp(x) + abs(x)", "b == 'yes' | a != \"top\"", "a %in% c('low', 'top')", "k == '2'",
  "as.numeric(cut(z, 3))", "cut(gap, c(-1, 0, 1), labels = FALSE)", "as.numeric(factor(a))", "TRUE & k",
  "k > 0 & k < 3 | x > 1", "1e-2 * k + 2L")
values <- lapply(expressions, function(text) list(text = text, values = head(as.numeric(eval(str2lang(text), d)), 40)))

# Fits
coefficient_table <- function(fit, ...) {
  s <- coef(summary(fit, ...))
  list(term = I(rownames(s)), estimate = I(unname(s[, 1])), std_error = I(unname(s[, 2])), p_value = I(unname(s[, 4])))
}
family_of <- function(family, link)
  do.call(if (family == "gamma") "Gamma" else family, if (is.null(link)) list() else list(link = link))
plain <- function(formula, family = "binomial", link = NULL, trials = NULL, weights = NULL, start = NULL) {
  rows <- if (is.null(weights)) d else d[rep(seq_len(n), d[[weights]]), ]
  model <- as.formula(if (is.null(trials)) formula else sub("^s ", "cbind(s, m - s) ", formula))
  fit <- do.call(glm, list(model, family_of(family, link), rows, start = start, control = tight))
  tests <- if (is.null(start) && !grepl("0 \\+|g \\+", formula)) car::Anova(fit, test.statistic = "LR")
  list(formula = formula,
       options = list(family = family, link = link, trials = trials, weights = weights,
                      weight_kind = if (!is.null(weights)) "frequency"),
       coefficients = coefficient_table(fit), log_lik = c(logLik(fit)), deviance = deviance(fit),
       null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit),
       predicted = unname(predict(fit, transform(new, x = x / 5, gap = x / 5), type = "response")),
       term_tests = if (!is.null(tests)) list(term = I(rownames(tests)), statistic = I(tests[[1]]), df = I(tests[[2]])))
}
fits <- list(
  plain("y ~ x + z + a * b"), plain("y ~ gap + b"), plain("y ~ 0 + x + z"), plain("y ~ x + offset(z/10)"),
  plain("y ~ x * b", link = "probit"), plain("y ~ x * b", link = "cloglog"),
  plain("y ~ a + b", link = "log", start = c(-1, 0, 0, 0)), plain("y ~ a + b", link = "identity", start = c(0.5, 0, 0, 0)),
  plain("y ~ poly(z, 2) + ns(x, 3) + scale(k)", weights = "f"), plain("s ~ poly(x, 2) + a", trials = "m"),
  plain("s ~ g + x", trials = "m"), plain("s ~ b + scale(k)", trials = "m", weights = "f", link = "probit"),
  plain("count ~ x + b + offset(log(z))", "poisson"), plain("count ~ a + b", "poisson", "identity", weights = "f"),
  plain("size ~ x * a", "gaussian"), plain("size ~ x + b", "gaussian", "log", weights = "f"),
  plain("size ~ x + b", "gaussian", "inverse"), plain("size ~ x + z", "gamma"),
  plain("size ~ x + a", "gamma", "log", weights = "f"), plain("size ~ x + z", "gamma", "identity"))

firth <- lapply(list(list("y ~ x + rare", "binomial", "logit"), list("y ~ x + rare", "binomial", "probit"),
                     list("y ~ x + rare", "binomial", "cloglog"), list("rare ~ x + y", "poisson", "log"),
                     list("split ~ x + z", "binomial", "logit"), list("split ~ x + z", "binomial", "probit")), function(case) {
  fit <- glm(as.formula(case[[1]]), family_of(case[[2]], case[[3]]), d, method = brglm2::brglmFit,
             type = "AS_mean", epsilon = 1e-12, maxit = 5000, slowit = 0.3, start = c(-1, 0, 0))
  list(formula = case[[1]], options = list(family = case[[2]], link = case[[3]], method = "firth"),
       coefficients = coefficient_table(fit))
})

surveyed <- function(formula, family = "binomial", ..., rows = d, ids = ~1, layers = NULL, sampled = ~I(0 * x + 1)) {
  plan <- svydesign(ids, strata = layers, weights = sampled, data = rows, nest = TRUE)
  model <- as.formula(sub("^s ", "cbind(s, m - s) ", formula))
  fit <- suppressWarnings(do.call(svyglm, list(model, plan, family = family_of(family, NULL), control = tight)))
  term <- regTermTest(fit, ~a, df = degf(fit$survey.design))
  list(formula = formula, options = list(family = family, ...), coefficients = coefficient_table(fit, df.resid = degf(fit$survey.design)),
       wald = list(statistic = c(term$Ftest), p_value = c(term$p)))
}
# By its definition: sandwich 3.0-2's vcovCL(type = "HC3") gives it only where the working weights are equal.
jackknife <- function(fit, groups) {
  x <- model.matrix(fit)
  information <- function(i) crossprod(x[i, , drop = FALSE], fit$weights[i] * x[i, , drop = FALSE])
  scores <- x * fit$weights * fit$residuals
  b <- sapply(split(seq_along(groups), groups), function(i) solve(information(-i), colSums(scores[i, , drop = FALSE])))
  tcrossprod(b) * (1 - 1 / ncol(b))
}
clustered <- function(formula, cluster, family = "binomial", link = NULL, ..., rows = d) {
  fit <- do.call(glm, list(as.formula(sub("^s ", "cbind(s, m - s) ", formula)), family_of(family, link), rows, control = tight))
  v <- jackknife(fit, rows[[cluster]])
  df <- length(unique(rows[[cluster]])) - 1
  b <- coef(fit)
  own <- c("aMid", "atop")
  f <- c(b[own] %*% solve(v[own, own], b[own])) / 2
  list(formula = formula, options = list(family = family, link = link, cluster = cluster, ...),
       coefficients = list(term = names(b), estimate = unname(b), std_error = unname(sqrt(diag(v))),
                           p_value = unname(2 * pt(-abs(b) / sqrt(diag(v)), df))),
       wald = list(statistic = f, p_value = pf(f, 2, df, lower.tail = FALSE)))
}
repeated <- d[rep(seq_len(n), d$f), ]
surveys <- list(
  surveyed("y ~ x + a", covariance = "robust"), clustered("y ~ x + a", "g"),
  clustered("y ~ x + a", "psu", link = "probit"), clustered("s ~ x + a", "g", trials = "m"),
  clustered("size ~ x + a + g", "psu", "gamma", "log"),
  clustered("wild ~ x + a + offset(log(z))", "year", "poisson"),
  surveyed("y ~ x + a", strata = "stratum", layers = ~stratum),
  surveyed("y ~ gap + a", weights = "w", weight_kind = "sampling", sampled = ~w),
  surveyed("y ~ gap + a", weights = "w", weight_kind = "sampling", cluster = "psu", strata = "stratum",
           ids = ~psu, layers = ~stratum, sampled = ~w),
  surveyed("y ~ b + a", weights = "f", weight_kind = "frequency", covariance = "robust", rows = repeated),
  clustered("y ~ b + a", "g", weights = "f", weight_kind = "frequency", rows = repeated),
  clustered("y ~ x + a", "stratum", weights = "f", weight_kind = "frequency", rows = repeated),
  surveyed("y ~ b + a", weights = "f", weight_kind = "frequency", strata = "stratum", rows = repeated, layers = ~stratum),
  surveyed("s ~ x + a", trials = "m", covariance = "robust"),
  surveyed("wild ~ x + a + offset(log(z))", "poisson", covariance = "robust"),
  surveyed("size ~ x + a + g", "gaussian", weights = "w", weight_kind = "sampling", sampled = ~w),
  surveyed("size ~ x + a", "gamma", weights = "w", weight_kind = "sampling", cluster = "g", ids = ~g, sampled = ~w))

# One study's other tables
small <- glm(y ~ x, binomial, d, control = tight)
large <- glm(y ~ poly(x, 2) + z + a * b, binomial, d, control = tight)
apart <- glm(y ~ z + b, binomial, d, control = tight)
curve <- function(fit) roc(d$y, signif(fitted(fit), 13), levels = 0:1, direction = "<")
rise <- function(j, value) {
  x <- model.matrix(apart)
  glm.fit(x[, -j], d$y, offset = value * x[, j], family = binomial(), control = tight)$deviance - deviance(apart)
}
limit <- function(j, side) uniroot(function(v) rise(j, v) - qchisq(0.9, 1), coef(apart)[j] + sort(c(0, 3 * side)), tol = 1e-13)$root
held_out <- numeric(n)
for (k in 1:5) held_out[d$fold == k] <- predict(update(apart, data = d[d$fold != k, ]), d[d$fold == k, ], type = "response")
fold_auc <- sapply(1:5, function(k) c(auc(d$y[d$fold == k], held_out[d$fold == k], levels = 0:1, direction = "<")))
average <- function(beta, change) {
  x <- model.matrix(delete.response(terms(large)), model.frame(delete.response(terms(large)), change, xlev = large$xlevels))
  mean(plogis(x %*% beta))
}
effect <- function(high, low, step = 1) {
  value <- function(beta) (average(beta, high) - average(beta, low)) / step
  gradient <- sapply(seq_along(coef(large)), function(j) {
    h <- 1e-4 * (seq_along(coef(large)) == j)
    (value(coef(large) + h) - value(coef(large) - h)) / 2e-4
  })
  c(value(coef(large)), sqrt(gradient %*% vcov(large) %*% gradient))
}
tenth <- cut(fitted(large), quantile(fitted(large), 0:10 / 10, type = 1), include.lowest = TRUE)
expected <- tapply(fitted(large), tenth, sum)
wild <- glm(wild ~ x + b + offset(log(z)), poisson, d, control = tight)
interval <- predict(large, new, se.fit = TRUE)
study <- list(
  profile = list(low = sapply(1:3, limit, -1), high = sapply(1:3, limit, 1)),
  nested = anova(small, large, test = "LRT")$Deviance[2], auc = c(ci.auc(curve(large))),
  best = sapply(c("youden", "closest.topleft"), function(rule) max(coords(curve(large), "best", best.method = rule)$threshold)),
  cheapest = max(coords(curve(large), "best", best.weights = c(3, mean(d$y)))$threshold),
  paired = c(roc.test(curve(small), curve(apart), paired = TRUE)$statistic),
  leverage = head_of(hatvalues(large)), cook = head_of(cooks.distance(large)), residual = head_of(residuals(large)),
  vif = unname(suppressMessages(car::vif(large))[, 1]), out_of_fold = head_of(held_out), cv_auc = weighted.mean(fold_auc, apply(table(d$fold, d$y), 1, prod)),
  cv_slope = coef(glm(d$y ~ qlogis(held_out), binomial, control = tight))[[2]],
  hosmer_lemeshow = sum((tapply(d$y, tenth, sum) - expected)^2 / (expected * (1 - expected / table(tenth)))),
  effects = list(x = effect(transform(d, x = x + 1e-4), transform(d, x = x - 1e-4), 2e-4),
                 b = effect(transform(d, b = "yes"), transform(d, b = "no"))),
  overdispersed = unname(sqrt(diag(jackknife(wild, seq_len(n))))),
  scored_low = unname(plogis(interval$fit - qnorm(0.975) * interval$se.fit)))

jsonlite::write_json(list(new = new, matrices = matrices, values = values, fits = fits, firth = firth, surveys = surveys, study = study),
                     "tests/reference/answers.json", auto_unbox = TRUE, digits = I(15), na = "null", null = "null", pretty = TRUE)
