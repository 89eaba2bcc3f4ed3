# R's elastic net as a rival. X has the shape (samples, rows, cols, ...), as in Python.
library(glmnet)

fit <- function(X, y, alpha = 1) {
  model <- cv.glmnet(matrix(X, nrow(X)), y, alpha = alpha, nfolds = 5)
  weights <- as.numeric(coef(model, s = "lambda.min"))
  list(coef = array(weights[-1], dim(X)[-1]), intercept = weights[1],
       chosen = list(lambda = model$lambda.min))
}
