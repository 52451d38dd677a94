# Validation on held-out rows. It needs the packages jsonlite, pROC and survey.
suppressMessages({library(pROC); library(survey)})
d <- read.csv("tests/reference/data.csv")
control <- glm.control(epsilon = 1e-13)
late <- d$year >= 2010
last <- function(fit) c(tail(coef(fit), 1), tail(confint.default(fit), 1))
log_interval <- function(ratio, df) {
  value <- c(coef(ratio))
  value * exp(c(0, -1, 1) * qt(0.975, df) * c(SE(ratio)) / value)
}
area <- function(y, score) c(ci.auc(roc(y, score, direction = "<", quiet = TRUE)))[c(2, 1, 3)]
metrics <- function(rows) {
  rows$p <- plogis(rows$lp)
  list(auc = area(rows$y, rows$lp),
       observed_expected = log_interval(svyratio(~y, ~p, svydesign(~1, weights = ~I(y^0), data = rows)), Inf),
       calibration_intercept = last(glm(y ~ offset(lp), binomial, rows, control = control)),
       calibration_slope = last(glm(y ~ lp, binomial, rows, control = control)))
}
rates <- function(rows) {
  positive <- plogis(rows$lp) > 0.4
  right <- positive == rows$y
  among <- list(sensitivity = rows$y == 1, specificity = rows$y == 0, precision = positive,
                npv = !positive, accuracy = rep(TRUE, nrow(rows)))
  lapply(among, function(some) list(some = some, right = right))
}

d$lp <- predict(glm(y ~ x + z, binomial, d[!late, ], control = control), d)
test <- d[late, ]
plain <- list(all = metrics(test), yes = metrics(test[test$b == "yes", ]),
              rates = lapply(rates(test), function(each) {
                found <- prop.test(sum(each$right[each$some]), sum(each$some), correct = FALSE)
                c(found$estimate, found$conf.int)
              }))

whole <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
lp <- c(predict(svyglm(y ~ x + z, subset(whole, !late), family = quasibinomial, control = control), d))
d$lp <- lp
whole <- update(svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE), p = plogis(lp))
by_design <- function(rows) {
  design <- whole[rows, ]
  line <- function(formula) {
    fit <- svyglm(formula, design, family = quasibinomial, control = control)
    tail(coef(fit), 1) + c(0, -1, 1) * qt(0.975, degf(design)) * tail(SE(fit), 1)
  }
  list(observed_expected = log_interval(svyratio(~y, ~p, design), degf(design)),
       calibration_intercept = line(y ~ offset(lp)), calibration_slope = line(y ~ lp))
}
survey <- list(all = by_design(late), yes = by_design(late & d$b == "yes"),
               rates = lapply(rates(d), function(each) {
                 design <- update(whole, right = 1 * each$right)[late & each$some, ]
                 found <- svymean(~right, design)
                 rate <- unname(coef(found))
                 size <- rate * (1 - rate) / c(vcov(found))
                 level <- 2 * pnorm(qt(0.975, degf(whole[late, ]))) - 1
                 c(rate, suppressWarnings(prop.test(rate * size, size, conf.level = level, correct = FALSE))$conf.int)
               }))

# Each psu in turn is held out, as a centre would be.
for (each in unique(d$psu)) {
  d$lp[d$psu == each] <- predict(glm(y ~ a + b, binomial, d[d$psu != each, ], control = control), d[d$psu == each, ])
}
centres <- list(within = last(glm(y ~ 0 + factor(psu) + lp, binomial, d, control = control)),
                first = metrics(d[d$psu == 1, ]))

d$lp <- d$x - 0.5
jsonlite::write_json(
  list(plain = plain, survey = survey, centres = centres, score = metrics(d),
       overshoot = lapply(list(gaussian = gaussian, poisson = poisson), function(family) {
         area(d$y, fitted(glm(y ~ x + z + split, family, d)))[1]
       })),
  "tests/reference/validation.json", auto_unbox = TRUE, digits = 12)
