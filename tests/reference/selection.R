# R's answers for penalties and backward selection. It needs the packages glmnet and jsonlite.
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, c("low", "Mid", "top"))
glmnet::glmnet.control(epsnr = 1e-14, mxitnr = 500)
penalised <- function(formula, penalty, mixture, family = "binomial", link = NULL, weights = NULL, trials = NULL, rows = nrow(d)) {
  d <- head(d, rows)
  frame <- model.frame(as.formula(formula), d)
  x <- model.matrix(as.formula(formula), frame)
  intercept <- colnames(x)[1] == "(Intercept)"
  y <- model.response(frame)
  if (!is.null(trials)) y <- cbind(d[[trials]] - y, y)
  kind <- if (is.null(link)) family else get(sub("gamma", "Gamma", family))(link)
  fit <- glmnet::glmnet(if (intercept) x[, -1] else x, y, kind, if (!is.null(weights)) d[[weights]], model.offset(frame),
                        mixture, lambda = penalty * 2^(8:0), intercept = intercept, thresh = 1e-22, maxit = 1e8)
  options <- list(family = family, link = link, weights = weights, trials = trials, penalty = penalty, mixture = mixture)
  list(formula = formula, rows = rows, options = Filter(length, options), estimate = unname(tail(coef(fit)[, 9], ncol(x))))
}
backward <- function(formula, family = "binomial", link = NULL) {
  make <- get(sub("gamma", "Gamma", family))
  kind <- if (is.null(link)) make() else make(link)
  full <- eval(bquote(glm(.(as.formula(formula)), .(kind), d)))
  kept <- coef(update(step(full, trace = 0), control = glm.control(1e-14, 200)))
  list(formula = formula, options = Filter(length, list(family = family, link = link)),
       estimate = unname(replace(setNames(numeric(length(coef(full))), names(coef(full))), names(kept), kept)))
}
jsonlite::write_json(list(
  penalised = list(
    penalised("y ~ x + z + k + a * b + year", 0.01, 1),
    penalised("y ~ x + z + I(z^2) + I(z^3) + a", 0.001, 1),
    penalised("y ~ x + z + a + b", 0.05, 0, weights = "w"),
    penalised("y ~ x + g + g:z", 0.02, 0.7, weights = "f"),
    penalised("y ~ 0 + x + z + a", 0.02, 0.5),
    penalised("y ~ (x + z + k + w + m + f + year + size + count)^2", 0.03, 1, rows = 30),
    penalised("split ~ x + z", 0.005, 1),
    penalised("s ~ x + z + a + k", 0.01, 0.5, trials = "m"),
    penalised("y ~ x + z + a + k", 0.02, 1, link = "probit"),
    penalised("y ~ x + z + a + k", 0.02, 0.5, link = "cloglog"),
    penalised("count ~ x + a + b + k + offset(log(z))", 0.1, 0.8, "poisson"),
    penalised("size ~ x + z + a + k", 0.1, 0.4, "gaussian", weights = "w"),
    penalised("size ~ x + a + k + offset(z)", 0.3, 0, "gaussian"),
    penalised("size ~ 0 + x + z + k", 0.3, 0.5, "gaussian"),
    penalised("size ~ x + z + a + k", 0.01, 0.5, "gamma", "log")
  ),
  backward = list(
    backward("y ~ x + z + k + a + b + w + m + year"),
    backward("y ~ (x + z + a + b + k)^2"),
    backward("y ~ x + g + poly(z, 3) + I(2 * x)", link = "probit"),
    backward("y ~ k + w"),
    backward("count ~ x * a + b + k + m + offset(log(z))", "poisson"),
    backward("size ~ (x + z + a + k)^2 + w", "gaussian"),
    backward("size ~ (x + z + a + k)^2 + w", "gamma"),
    backward("size ~ x * b + a + w + m", "gamma", "log")
  )
), "tests/reference/selection.json", auto_unbox = TRUE, digits = 12)
