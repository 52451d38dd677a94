# Rubin's rules, as mice applies them. It needs the packages jsonlite and mice.
values <- c(0.52, 0.61, 0.44, 0.70, 0.49); variances <- c(0.040, 0.036, 0.045, 0.052, 0.038)
pooled <- lapply(c(32, Inf), function(n) mice::pool.scalar(values, variances, n, k = 2)[c("qbar", "t", "df", "fmi")])
jsonlite::write_json(list(values = values, variances = variances, pooled = pooled),
                     "tests/reference/pooling.json", auto_unbox = TRUE, digits = 12)
