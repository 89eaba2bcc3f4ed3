shrinkage <- 1
complain <- function(how) {
  how("something is amiss")
}
