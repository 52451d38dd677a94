# Rscript prediction.R lasso|mice|study DATASETS   Times the work on data.csv, whose outcome is y.
# Prints the seconds and a figure to compare, or nothing if a package is absent.
arguments <- commandArgs(trailingOnly = TRUE)
datasets <- as.integer(arguments[2])
needed <- list(lasso = "glmnet", mice = "mice", study = c("glmnet", "mice"))[[arguments[1]]]
for (name in needed) if (!suppressMessages(require(name, character.only = TRUE))) quit()
data <- read.csv("data.csv", na.strings = "", stringsAsFactors = TRUE)
set.seed(1)

columns <- function(rows) model.matrix(~., rows[names(rows) != "y"])[, -1]
tuned <- function(x, y) cv.glmnet(x, y, family = "binomial", nfolds = 10)
imputed <- function(rows, cycles, ...) {
  complete(mice(rows, m = datasets, maxit = cycles, printFlag = FALSE, ...), "all")
}

# Held-out rows are filled in without their outcome, by the training rows' equations.
fold_auc <- function(held) {
  hidden <- transform(data, y = ifelse(held, NA, y))
  risks <- sapply(imputed(hidden, 5, ignore = held), function(rows) {
    x <- columns(rows)
    predict(tuned(x[!held, ], data$y[!held]), x[held, ], s = "lambda.min", type = "response")
  })
  y <- data$y[held]
  (mean(rank(rowMeans(risks))[y == 1]) - (sum(y) + 1) / 2) / sum(1 - y)
}

if (arguments[1] == "lasso") x <- as.matrix(data[names(data) != "y"])
work <- list(
  lasso = function() tuned(x, data$y)$lambda.min,
  mice = function() {
    fits <- lapply(imputed(data, 10), function(rows) glm(y ~ ., binomial, rows))
    summary(pool(fits))$estimate[2]
  },
  study = function() {
    lapply(imputed(data, 10), function(rows) tuned(columns(rows), rows$y))
    fold <- sample(rep_len(1:10, nrow(data)))
    mean(sapply(1:10, function(each) fold_auc(fold == each)))
  }
)[[arguments[1]]]
runs <- if (arguments[1] == "lasso") 3 else 1
times <- numeric(runs)
for (run in seq_len(runs)) times[run] <- system.time(figure <- work())[["elapsed"]]
cat(min(times), figure, "\n")
