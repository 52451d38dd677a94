# Rubin's rules and the D1 test, as mice applies them to given data sets. It needs the packages
# jsonlite, mice and mitml. Data set k has sin(k * row) added to x and z in every third row.
data <- read.csv("tests/reference/data.csv")
rows <- seq_len(nrow(data))
sets <- lapply(1:6, function(set) transform(data, x = x + (rows %% 3 == 0) * sin(set * rows),
                                          z = z + (rows %% 3 == 0) * sin(set * rows + 1)))
fits <- function(formula, family) mice::as.mira(lapply(sets, function(each) glm(formula, family, each, epsilon = 1e-14)))
test <- function(formula, family, df) {
  found <- mice::D1(fits(formula, family), fits(update(formula, ~ 1), family), dfcom = df)$result
  pooled <- mice::pool(fits(formula, family), dfcom = df)$pooled
  list(statistic = found[1], df_denominator = found[3], p_value = found[4], pooled = pooled[c("estimate", "t", "df", "fmi")])
}
jsonlite::write_json(list(binomial = test(y ~ x + z, binomial, 1e12), gaussian = test(z ~ x + y, gaussian, nrow(data) - 3)),
                     "tests/reference/d1.json", auto_unbox = TRUE, digits = 12, dataframe = "columns")
