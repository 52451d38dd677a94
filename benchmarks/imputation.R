# Rscript imputation.R FOLDER FORMULA DATASETS   mice's defaults, at 10 cycles, on each CSV file.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(mice))
for (file in sort(list.files(arguments[1], "csv$", full.names = TRUE))) {
  data <- read.csv(file, na.strings = "", stringsAsFactors = TRUE)
  start <- proc.time()
  imputed <- mice(data, m = as.integer(arguments[3]), maxit = 10, printFlag = FALSE, seed = 1)
  fits <- lapply(complete(imputed, "all"), function(each) glm(arguments[2], binomial, each))
  pooled <- summary(pool(fits), conf.int = TRUE)
  cat(sum((proc.time() - start)[1:2]), pooled$estimate, pooled$`2.5 %`, pooled$`97.5 %`, "\n")
}
