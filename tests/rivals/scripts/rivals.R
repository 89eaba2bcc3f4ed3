source("helper.R")

least_squares <- function(X, y, fault = "", scale = 1) {
  if (fault == "hang") Sys.sleep(600)
  if (fault == "crash") tools::pskill(Sys.getpid(), tools::SIGKILL)
  if (fault == "error") complain(stop)
  if (fault == "warning") complain(warning)
  solution <- qr.solve(cbind(1, matrix(X, nrow(X))), y) * scale * shrinkage
  list(coef = array(solution[-1], dim(X)[-1]), intercept = solution[1], corner = X[2, 1, 3, 2])
}

nearest <- function(X, y) {
  flat <- matrix(X, nrow(X))
  closest <- function(row) which.min(colSums((t(flat) - row)^2))
  list(predict = function(Z) y[apply(matrix(Z, nrow(Z)), 1, closest)])
}

backproject <- function(A, y) {
  signal <- array(0i, dim(A)[-2])
  for (k in seq_len(nrow(y))) signal[k, , ] <- y[k, ] %*% matrix(A[k, , , ], ncol(y))
  list(signal = signal)
}

first_samples <- function(X, n_atoms) list(components = matrix(X, nrow(X))[seq_len(prod(n_atoms)), ])

darken <- function(noisy, sigma) list(image = noisy - sigma * slice.index(noisy, 1) / 10)

draw <- function(n, shift = 0, label = "none", sizes = NULL) {
  list(mean = mean(rnorm(n)) + shift, positive = shift > 0, unknown = NA, label = label,
       table = outer(1:2, sizes * 10, "+"))
}
