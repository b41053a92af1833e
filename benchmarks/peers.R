# Fits R's usual methods to one fold, which peers.py wrote to a folder. Each has its own defaults.
suppressMessages({library(glmnet); library(pamr); library(ranger); library(survival)})
arguments <- commandArgs(TRUE)
file_at <- function(name) file.path(arguments[1], name)
outcome <- read.csv(file_at("outcome.csv"))
values <- readBin(file_at("values"), "double", file.size(file_at("values")) / 4, size = 4)
values <- matrix(values, nrow(outcome), byrow = TRUE)
colnames(values) <- paste0("g", seq_len(ncol(values)))
training <- outcome$training == 1
x <- values[training, ]
new <- values[!training, ]

if ("time" %in% names(outcome)) {
  # glmnet refuses times of zero, and only their order matters.
  y <- Surv(rank(outcome$time), outcome$event)[training]
  family <- "cox"
} else {
  y <- factor(outcome$class[training])
  family <- if (nlevels(y) > 2) "multinomial" else "binomial"
}

penalised <- function(alpha) list(
  fit = function() cv.glmnet(x, y, family = family, alpha = alpha),
  score = function(model) predict(model, new, s = "lambda.min", type = "response")
)
methods <- list(
  "glmnet lasso" = penalised(1), "glmnet elastic net" = penalised(0.5), "glmnet ridge" = penalised(0),
  ranger = list(
    fit = function() ranger(x = x, y = y, probability = is.factor(y), num.threads = 1),
    score = function(model) {
      made <- predict(model, new, num.threads = 1)
      if (is.factor(y)) made$predictions else rowSums(made$chf)
    }
  ),
  pamr = list(
    fit = function() {
      data <- list(x = t(x), y = y)
      capture.output({model <- pamr.train(data); folds <- pamr.cv(model, data)})
      list(model = model, threshold = max(folds$threshold[folds$error == min(folds$error)]))
    },
    score = function(best) pamr.predict(best$model, t(new), best$threshold, type = "posterior")
  )
)

for (name in arguments[-1]) {
  set.seed(0)
  used <- system.time(model <- suppressWarnings(methods[[name]]$fit()))
  scores <- matrix(methods[[name]]$score(model), nrow(new))
  write.csv(cbind(seconds = used[[1]] + used[[2]], scores), file_at(name), row.names = FALSE)
}
