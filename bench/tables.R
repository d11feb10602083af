# The peer of tables.py: kohonen on a hexagonal map, for its default 100 online epochs.
# Prints three lines with a value for each seed: xyf's score, CP-ANN's score, and xyf's seconds.
suppressMessages(library(kohonen))

given <- commandArgs(trailingOnly = TRUE)
train <- read.csv(file.path(given[1], "train.csv"))
test <- read.csv(file.path(given[1], "test.csv"))
grid <- somgrid(as.integer(given[2]), as.integer(given[3]), "hexagonal")
classes <- as.logical(given[5])
last <- ncol(train)

x <- as.matrix(train[-last])
test_x <- as.matrix(test[-last])
if (as.logical(given[6])) {
  deviation <- apply(x, 2, sd)
  deviation[deviation == 0] <- 1
  test_x <- scale(test_x, colMeans(x), deviation)
  x <- scale(x, colMeans(x), deviation)
}
y <- if (classes) classvec2classmat(factor(train[[last]])) else scale(train[[last]])

# A row's answer is the outstar of its winner on x.
score <- function(model) {
  found <- model$codes[[2]][map(model, list(test_x), whatmap = 1)$unit.classif, , drop = FALSE]
  if (classes) return(100 * mean(colnames(y)[max.col(found, "first")] == test[[last]]))
  sqrt(mean((found * attr(y, "scaled:scale") + attr(y, "scaled:center") - test[[last]])^2))
}

runs <- sapply(seq_len(as.integer(given[4])), function(seed) {
  set.seed(seed)
  seconds <- system.time(both <- xyf(x, y, grid, cores = 1))[["elapsed"]]
  # A weight of 0 would stop the outstars from learning.
  x_alone <- xyf(x, y, grid, user.weights = c(1, 1e-9), cores = 1)
  c(score(both), score(x_alone), seconds)
})
write.table(runs, row.names = FALSE, col.names = FALSE)
