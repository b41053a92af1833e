# Writes objects.RData, in which every object holds the same study. Run it in this folder.
library(SummarizedExperiment)
library(edgeR)

counts <- matrix(c(1:7, NA, 9:12), 4, dimnames = list(paste0(1:4, "_at"), c("K1", "K2", "K3")))
whole <- replace(counts, 8, 0L)
samples <- data.frame(state = factor(c("né", NA, "ill")), row.names = colnames(counts))
genes <- data.frame(symbol = c("A", "B", "C", "D"), row.names = rownames(counts))
ranges <- GRanges("1", IRanges(1:4, width = 5, names = rownames(counts)), symbol = genes$symbol)

frame <- data.frame(t(counts), samples, day = as.Date("2020-01-31"), check.names = FALSE)
eset <- list(ExpressionSet(counts, AnnotatedDataFrame(samples), AnnotatedDataFrame(genes)))
se <- SummarizedExperiment(list(counts = counts, tpm = counts / 2), genes, colData = samples)
ranged <- SummarizedExperiment(Matrix::Matrix(whole, sparse = TRUE), rowRanges = ranges, colData = samples)
dge <- DGEList(whole, samples = samples, genes = genes)
helper <- function(x) x + 1
save(counts, samples, frame, eset, se, ranged, dge, helper, file = "objects.RData", compress = "xz")
