# Times glm.fit on a ready matrix. Prints the seconds, then the coefficients.
rows <- as.integer(commandArgs(TRUE)[1])
columns <- matrix(readBin("columns.bin", "double", file.size("columns.bin") / 8), rows)
y <- columns[, 1]
x <- columns[, -1]
seconds <- system.time(fit <- glm.fit(x, y, family = binomial()))[["elapsed"]]
cat(seconds, format(coef(fit), digits = 15))
