# R's answers for the everyday functions and the splines, on the data that answers.R writes.
# It needs the packages dplyr, jsonlite and rms.
suppressMessages({library(splines); library(dplyr); rcs <- rms::rcs})
d <- read.csv("tests/reference/data.csv")
d$a <- factor(d$a, c("low", "Mid", "top"))

expressions <- c(
  "round(x, 2)", "round(z, 1)", "round(m / 2)", "round(w * 7, -1)", "floor(x)", "ceiling(gap * 3)",
  "as.integer(x * 3)", "as.integer(factor(a))", "x - mean(gap, na.rm = TRUE)", "z > median(z)",
  "x / sd(gap, na.rm = TRUE)", "(z - min(z)) / (max(z) - min(z))", "z - quantile(z, 0.9)",
  "cut(z, quantile(z, seq(0, 1, 0.25)), include.lowest = TRUE, labels = FALSE)",
  "cut(z, quantile(z, 0:3 / 3), labels = FALSE)", "cut(z, seq(1, 9, length.out = 5), labels = FALSE)",
  "k %in% seq(3, 0, by = -2)", "between(gap, -0.5, 1)", "if_else(gap > 0, z, x, missing = 7)",
  "if_else(gap > 0, z, x)", "na_if(k, 2L)", "coalesce(gap, z, 0)", "pmax(gap, 0, na.rm = TRUE)",
  "case_when(k == 0 ~ x, k == 1 ~ 5, z > 4 ~ -1)", "case_when(k == 0 ~ x, TRUE ~ z)",
  "case_when(gap > 0 ~ 1, is.na(gap) ~ 2, TRUE ~ 3)", "case_when(gap > 0 ~ 1, k > 1 ~ 2)",
  "as.numeric(interaction(a, b))", "as.numeric(as.Date('2024-03-01') - as.Date('2023-12-25')) + k",
  "as.numeric(as.Date('01/02/2024', '%d/%m/%Y') + k)")
values <- lapply(expressions, function(text) list(text = text, values = as.numeric(eval(str2lang(text), d))))

new <- transform(head(d, 6), x = c(-4, -1, 0, 0.5, 2, 5), z = c(1.5, 2, 4, 6, 8, 8.5))
matrix_of <- function(right, rows = nrow(d)) {
  frame <- model.frame(as.formula(paste("~", right)), head(d, rows))
  x <- model.matrix(terms(frame), frame)
  again <- suppressWarnings(model.frame(terms(frame), new, xlev = .getXlevels(terms(frame), frame)))
  list(right = right, rows = rows, names = I(colnames(x)), sums = I(unname(colSums(x * seq_len(rows)))),
       replayed = unname(drop(model.matrix(terms(frame), again) %*% sqrt(seq_len(ncol(x))))))
}
matrices <- c(
  lapply(c("bs(x)", "bs(x, df = 5)", "bs(z, knots = c(3, 6), degree = 1)", "bs(z, 4, degree = 2) * b",
           "rcs(x)", "rcs(x, 3)", "rcs(z, 4) * b", "rcs(z, 7)", "rcs(z, c(2, 4, 8))", "rcs(m, 4)",
           "rcs(pmax(x, 0), 4)", "rcs(pmin(z, 7), 5)", "interaction(a, b)"), matrix_of),
  list(matrix_of("rcs(x, 4)", 60)))

words <- c("70+", "<30", "30-49", ">90", "(0,5]", "_a", "-1", "a b", "a-b", "a_b", "ab", "Zeta", "ñu", "é", "10", "9", "=")
invisible(Sys.setlocale("LC_COLLATE", "C.UTF-8")); icuSetCollate(locale = "en_US")
jsonlite::write_json(list(values = values, matrices = matrices, levels = sort(words)), "tests/reference/functions.json",
                     auto_unbox = TRUE, digits = I(15), na = "null")
