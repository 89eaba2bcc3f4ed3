# Writes saved_by_r.rda: Rscript saved_by_r.R
x <- array(as.numeric(1:24), c(4, 3, 2))
named <- array(1:24, c(3, 2, 4), list(band = c("a", "b", "c"), time = NULL, subject = 1:4))
study <- list(
  maps = lapply(1:4, function(k) x[k, , ]),
  table = data.frame(
    id = c(3L, 1L, 2L, 4L), dx = factor(c("ill", "well", NA, "sévère")),
    age = c(30L, NA, 50L, 60L), note = c("a", NA, "c", "d"), seen = as.Date("2020-01-01")
  )
)
unnamed <- list(study$table, x)
counts <- matrix(c(1L, NA, 3L, 4L), 2)
flags <- c(TRUE, NA, FALSE)
grade <- factor(c("b", NA, "a"), levels = c("b", "a"))
setClass("Tensor", representation(num_modes = "integer", modes = "integer", data = "array"))
tensor <- new("Tensor", num_modes = 3L, modes = dim(x), data = x)
partly <- list(a = 1, 2, 3, a = 4)
dimnames(x) <- list(subject = letters[1:4], NULL, NULL)
study$table$spectra <- x[, , 1]
helper <- function(a) a + 1
nothing <- list()
save(x, named, study, unnamed, counts, flags, grade, tensor, partly, helper, nothing,
     file = "saved_by_r.rda")
