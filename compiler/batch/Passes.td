def CutBatch : Pass<"nn-cut-batch", "::mlir::ModuleOp"> {
  let summary = "Turns the model into entry points that each take one micro-batch";
  let description = [{
    Follows the example axis through `@forward`, guided by the marks of `markBatchAxes`, and
    replaces it with `micro` and `eval` at their own batch sizes. Filler rows are masked out of each
    sum over examples. A sum of data alone, such as a mean's denominator, moves to `prepare`, which
    totals it over the global batch. The loss must be linear in the other sums; terms outside them
    count in the first micro-batch alone. The micro-batches' losses then add up to the model's loss
    on the global batch.

    A loss that cannot be cut so is computed on whole micro-batches, and the module is marked
    `nn.whole_batches`. With several micro-batches that is an error unless `allow-mean` is set.
  }];
  let options = [
    Option<"trainBatch", "train-batch", "int64_t", "8", "Rows in a training micro-batch">,
    Option<"evalBatch", "eval-batch", "int64_t", "8", "Rows in an evaluation batch">,
    Option<"microBatches", "micro-batches", "int64_t", "1", "Micro-batches in a step">,
    Option<"allowMean", "allow-mean", "bool", "false",
           "Take the mean of the micro-batches' losses where the loss cannot be cut">
  ];
}

def BuildLogits : Pass<"nn-build-logits", "::mlir::ModuleOp"> {
  let summary = "Turns a language model into the entry point that predicts one token";
  let description = [{
    Takes the place of `nn-cut-batch` for `trainc sample`. The entry `logits` leaves one row of the
    input of the model's one `nn.cross_entropy` in the control `logits`; the control `position` says
    which. The row is picked ahead of the last product. Every parameter becomes frozen.
  }];
}

def ExpandRandom : Pass<"nn-expand-random", "::mlir::ModuleOp"> {
  let summary = "Computes random numbers from the seed, the step and the global position";
  let description = [{
    Replaces `nn.random` and `nn.dropout_mask` with hashes of counters, which the backward pass can
    compute again. In the evaluation entries dropout keeps everything.
  }];
}

def ExpandBatchNorm : Pass<"nn-expand-batch-norm", "::mlir::ModuleOp"> {
  let summary = "Replaces batch norms with ordinary ops, and sums the changes to their buffers";
  let description = [{
    `micro` normalises by the moments of the real rows of its micro-batch, and adds to an
    `increment` for each running average. Each micro-batch's part is faded by the number of those
    that follow it in the global batch, so the sum is what taking them in turn gives, on any number
    of ranks. The other entry points normalise by the running averages, where there are any.
  }];
}
