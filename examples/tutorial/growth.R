# Infers the rate and the capacity of logistic growth from eight noisy counts.
# Usage: Rscript growth.R glue.so [posterior.nc]
arguments <- commandArgs(trailingOnly = TRUE)
dyn.load(arguments[1])

# prior is a data frame with the columns name, family, a and b.
infer <- function(forward, prior, data, sd, options = "", path = NA) {
  checked <- function(x) {
    y <- as.double(forward(x))
    if (length(y) != length(data)) stop("the model must return ", length(data), " values")
    y
  }
  draws <- .Call("infer", checked, as.character(prior$name), as.character(prior$family),
                 as.double(prior$a), as.double(prior$b), as.double(data),
                 rep_len(as.double(sd), length(data)), options, as.character(path))
  aperm(draws)  # chain, draw, parameter
}

solve <- function(x) {
  u <- 0.5
  days <- numeric(8)
  for (day in 1:8) {
    for (step in 1:100) u <- u + (0.01 * x[1]) * (u * (1 - u / x[2]))
    days[day] <- u
  }
  days
}

prior <- data.frame(name = c("rate", "capacity"), family = c("uniform", "lognormal"),
                    a = c(0.1, 2), b = c(2, 0.5))
data <- c(1.05, 2.15, 3.56, 5.69, 7.59, 8.73, 9.66, 9.52)
draws <- infer(solve, prior, data, 0.2, "seed=1", arguments[2])
print(setNames(apply(draws, 3, mean), prior$name))
