# Times one peer on data.csv. Prints the seconds and the coefficient of x0, or nothing if its package
# is absent. Arguments: the peer, the formula and the number of runs.
arguments <- commandArgs(TRUE)
peer <- arguments[1]
formula <- as.formula(arguments[2])
if (!suppressMessages(require(sub("::.*", "", peer), character.only = TRUE, quietly = TRUE))) quit()
data <- read.csv("data.csv")
if (peer %in% c("rms::lrm", "ordinal::clm", "nnet::multinom")) data$y <- factor(data$y)

# Each with its errors, as logitflow is timed.
slope <- switch(peer,
  "rms::lrm" = function() coef(lrm(formula, data))[["x0"]],
  "ordinal::clm" = function() coef(summary(clm(formula, data = data)))["x0", 1],
  "nnet::multinom" = function() {
    coef(multinom(formula, data, trace = FALSE, maxit = 1000, Hess = TRUE))[1, "x0"]
  },
  "MASS::glm.nb" = function() coef(summary(glm.nb(formula, data)))["x0", 1],
  "survival::clogit" = function() coef(clogit(formula, data))[["x0"]],
  "lme4::glmer" = function() coef(summary(glmer(formula, data, binomial)))["x0", 1],
  "glmmTMB::glmmTMB" = function() coef(summary(glmmTMB(formula, data, binomial)))$cond["x0", 1]
)
seconds <- Inf
for (run in seq_len(as.integer(arguments[3]))) {
  seconds <- min(seconds, system.time(answer <- slope())[["elapsed"]])
  if (seconds > 5) break
}
cat(seconds, format(answer, digits = 15))
