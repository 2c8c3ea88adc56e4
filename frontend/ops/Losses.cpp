// Loss functions.
#include "frontend/ops/Table.h"

using llvm::StringRef;

namespace trainc::frontend {
namespace {

/// Applies the argument `reduction`. A mean divides by the sum of `weights`, where those are given.
Tensor reduceLoss(Emitter &b, const Arguments &args, Tensor losses, Tensor weights = {}) {
  StringRef reduction = args.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none")
    return losses;
  if (reduction == "mean" && !weights)
    return b.mean(losses, allAxes(losses));
  Tensor total = b.reduceOver(Reduction::Sum, losses, allAxes(losses));
  if (reduction == "sum")
    return total;
  return b.div(total, b.toFloat(b.reduceOver(Reduction::Sum, weights, allAxes(weights))));
}

/// The scores of a classification, `[C]` or `[N, C, ...]`, and the optional weights of its classes.
struct Classification {
  Classification(const Arguments &args) : scores(floatArgument(args, "input")) {
    requireRank(args, scores, 1);
    classAxis = rankOf(scores) == 1 ? 0 : 1;
    if (!args.has("weight"))
      return;
    classWeights = floatArgument(args, "weight");
    if (shapeOf(classWeights) != Sizes(shapeOf(scores)[classAxis]))
      failOn({scores, classWeights}, "there are {0} classes, but 'weight' has shape {1}",
             shapeOf(scores)[classAxis], shapeText(classWeights));
  }

  /// `x`, of the scores' shape, as `[rows, classes]`.
  Tensor asRows(Emitter &b, Tensor x) const {
    int64_t last = rankOf(x) - 1;
    return b.mergeAxes(b.moveAxis(x, classAxis, last), 0, last);
  }

  Shape lossShape() const { return nn::dropAxes(shapeOf(scores), classAxis); }

  /// The argument `target` as one class for each row.
  Tensor targetRows(Emitter &b, const Arguments &args) const {
    Tensor target = indexArgument(args, "target");
    if (shapeOf(target) != Sizes(lossShape())) {
      bool classesLast = shapeOf(target) == shapeOf(scores).drop_back();
      failOn({scores, target},
             "'{0}' needs targets of shape {1} for an input of shape {2}, whose dimension {3} "
             "counts classes, but got {4}{5}",
             args.function(), formatShape(lossShape()), shapeText(scores), classAxis,
             shapeText(target),
             classesLast ? "; did you mean input.flatten(0, -2) and target.flatten()?" : "");
    }
    return b.mergeAxes(target, 0, rankOf(target));
  }

  /// Multiplies rows by the weights of the classes.
  Tensor weigh(Emitter &b, Tensor rows) const {
    return classWeights ? b.combine<nn::MulOp>(rows, classWeights) : rows;
  }

  /// Reduces a loss for each row, which `reduction="none"` gives in the targets' shape.
  Tensor finish(Emitter &b, const Arguments &args, Tensor losses, Tensor weights = {}) const {
    Tensor result = reduceLoss(b, args, losses, weights);
    return rankOf(result) == 0 ? result : b.reshape(result, lossShape());
  }

  Tensor scores;
  Tensor classWeights;
  int64_t classAxis = 0;
};

Tensor isCounted(Emitter &b, const Arguments &args, Tensor targets) {
  return b.call("ne", {targets, args.integer("ignore_index")});
}

/// The negative log-likelihood of `[rows, classes]` log-probabilities.
Tensor likelihoodLoss(Emitter &b, const Arguments &args, const Classification &task,
                      Tensor logProbabilities, double smoothing) {
  Tensor targets = task.targetRows(b, args);
  Tensor counted = isCounted(b, args, targets);
  Tensor classes = b.select(counted, targets, 0.0);
  Tensor losses = b.neg(b.squeeze(b.gather(logProbabilities, b.unsqueeze(classes, 1), 1), 1));
  Tensor weights = b.castTo(counted, DType::I64);
  if (task.classWeights) {
    weights = b.select(counted, b.indexSelect(task.classWeights, 0, classes), 0.0);
    losses = b.mul(losses, weights);
  }
  if (smoothing > 0) {
    Tensor uniform = b.mul(b.meanOfRows(task.weigh(b, logProbabilities)), smoothing);
    losses = b.sub(b.mul(losses, 1 - smoothing), uniform);
  }
  return task.finish(b, args, b.select(counted, losses, 0.0), weights);
}

Value nllLoss(Emitter &b, const Arguments &args) {
  Classification task(args);
  return likelihoodLoss(b, args, task, task.asRows(b, task.scores), 0);
}

Tensor crossEntropyOfProbabilities(Emitter &b, const Arguments &args, const Classification &task,
                                   double smoothing) {
  if (args.integer("ignore_index") >= 0)
    fail("'ignore_index' applies only to targets that are classes");
  Tensor chances = task.asRows(b, args.tensor("target"));
  if (smoothing > 0)
    chances = b.add(b.mul(chances, 1 - smoothing),
                    smoothing / static_cast<double>(shapeOf(chances).back()));
  Tensor terms = task.weigh(b, b.mul(b.logSoftmax(task.asRows(b, task.scores)), chances));
  return task.finish(b, args, b.neg(b.reduceRows(Reduction::Sum, terms)));
}

Value crossEntropy(Emitter &b, const Arguments &args) {
  Classification task(args);
  double smoothing = probabilityArgument(args, "label_smoothing");
  Tensor target = args.tensor("target");
  if (isFloat(target) && shapeOf(target) == shapeOf(task.scores))
    return crossEntropyOfProbabilities(b, args, task, smoothing);
  Tensor logits = task.asRows(b, task.scores);
  if (task.classWeights)
    return likelihoodLoss(b, args, task, b.logSoftmax(logits), smoothing);

  Tensor targets = task.targetRows(b, args);
  Tensor losses =
      nn::CrossEntropyOp::create(b, nn::typeOf(logits).clone(shapeOf(targets)), logits, targets,
                                 args.integer("ignore_index"), llvm::APFloat(smoothing));
  return task.finish(b, args, losses, b.castTo(isCounted(b, args, targets), DType::I64));
}

using ElementLoss = Tensor (*)(Emitter &b, const Arguments &args, Tensor input, Tensor target);

/// A loss for each element of `input` and `target`, which broadcast.
template <ElementLoss loss>
Tensor elementLosses(Emitter &b, const Arguments &args) {
  Tensor input = floatArgument(args, "input");
  Tensor target = args.tensor("target");
  auto both = b.unify({input, target});
  if (shapeOf(both[0]) != shapeOf(input))
    b.warn(llvm::formatv("'{0}' broadcasts an input of shape {1} and a target of shape {2} to {3}; "
                         "did you mean them to have one shape?",
                         args.function(), shapeText(input), shapeText(target), shapeText(both[0])));
  return loss(b, args, both[0], both[1]);
}

template <ElementLoss loss>
Value elementwise(Emitter &b, const Arguments &args) {
  Tensor losses = elementLosses<loss>(b, args);
  if (!args.has("weight"))
    return reduceLoss(b, args, losses);
  Tensor weights = b.convertChecked(args.tensor("weight"), shapeOf(losses), DType::F32, "weight");
  // The mean of these two divides by the weights, and that of the others by the count.
  bool weightedMean = args.function() == "mse_loss" || args.function() == "l1_loss";
  return reduceLoss(b, args, b.mul(losses, weights), weightedMean ? weights : Tensor());
}

Tensor squaredError(Emitter &b, const Arguments &, Tensor input, Tensor target) {
  Tensor error = b.sub(input, target);
  return b.mul(error, error);
}

Tensor absoluteError(Emitter &b, const Arguments &, Tensor input, Tensor target) {
  return b.abs(b.sub(input, target));
}

/// Quadratic within `width` of zero, and of slope 1 outside.
Tensor smoothedMagnitude(Emitter &b, Tensor error, double width) {
  Tensor magnitude = b.abs(error);
  if (width == 0)
    return magnitude;
  Tensor near = b.mul(b.mul(error, error), 0.5 / width);
  Tensor far = b.sub(magnitude, 0.5 * width);
  return b.select(b.compare(Predicate::Lt, magnitude, width), near, far);
}

Tensor smoothL1(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  if (args.number("beta") < 0)
    args.reject("beta", "at least 0");
  return smoothedMagnitude(b, b.sub(input, target), args.number("beta"));
}

Tensor huber(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  double delta = args.number("delta");
  if (delta <= 0)
    args.reject("delta", "more than 0");
  return b.mul(smoothedMagnitude(b, b.sub(input, target), delta), delta);
}

Tensor softMargin(Emitter &b, const Arguments &, Tensor input, Tensor target) {
  return b.softplus(b.neg(b.mul(input, target)));
}

Tensor hingeEmbedding(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  Tensor shortfall = b.clampMin(b.sub(args.number("margin"), input), 0.0);
  Tensor apart = b.select(b.compare(Predicate::Ne, target, 1.0), shortfall, 0.0);
  return b.add(apart, b.select(b.compare(Predicate::Ne, target, -1.0), input, 0.0));
}

Tensor poisson(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  if (args.flag("full"))
    args.reject("full", "False, as Stirling's term is not supported");
  Tensor rate = args.flag("log_input") ? b.exp(input) : input;
  Tensor logRate = args.flag("log_input") ? input : b.log(b.add(input, args.number("eps")));
  return b.sub(rate, b.mul(target, logRate));
}

/// PyTorch bounds each logarithm by -100, so that a certain and wrong prediction costs no infinity.
Tensor binaryEntropy(Emitter &b, const Arguments &, Tensor input, Tensor target) {
  constexpr double lowestLog = -100;
  auto boundedLog = [&](Tensor chance) {
    Tensor isZero = b.compare(Predicate::Eq, chance, 0.0);
    Tensor logarithm = b.clampMin(b.log(b.select(isZero, 1.0, chance)), lowestLog);
    return b.select(isZero, lowestLog, logarithm);
  };
  Tensor positive = b.mul(target, boundedLog(input));
  Tensor logComplement = boundedLog(b.sub(1.0, input));
  return b.sub(b.mul(b.sub(target, 1.0), logComplement), positive);
}

Tensor binaryEntropyOfLogits(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  Tensor surprise = b.softplus(b.neg(input));
  if (args.has("pos_weight")) {
    Tensor weight =
        b.convertChecked(args.tensor("pos_weight"), shapeOf(input), DType::F32, "pos_weight");
    surprise = b.mul(surprise, b.add(b.mul(b.sub(weight, 1.0), target), 1.0));
  }
  return b.add(b.mul(b.sub(1.0, target), input), surprise);
}

template <ElementLoss loss>
Value binaryLoss(Emitter &b, const Arguments &args) {
  Tensor input = args.tensor("input");
  Tensor target = floatArgument(args, "target");
  if (shapeOf(input) != shapeOf(target))
    failOn({input, target}, "'{0}' needs an input and a target of one shape, but got {1} and {2}",
           args.function(), shapeText(input), shapeText(target));
  return elementwise<loss>(b, args);
}

Tensor divergence(Emitter &b, const Arguments &args, Tensor input, Tensor target) {
  if (args.flag("log_target")) {
    Tensor chances = b.exp(target);
    return b.mul(chances, b.sub(target, input));
  }
  Tensor entropy = b.xlogy(target, target);
  return b.sub(entropy, b.mul(target, input));
}

Value klDiv(Emitter &b, const Arguments &args) {
  Tensor losses = elementLosses<divergence>(b, args);
  if (args.choice("reduction", {"mean", "batchmean", "sum", "none"}) != "batchmean")
    return reduceLoss(b, args, losses);
  Tensor total = b.reduceOver(Reduction::Sum, losses, allAxes(losses));
  Sizes shape = shapeOf(args.tensor("input"));
  return shape.empty() ? total : b.div(total, static_cast<double>(shape.front()));
}

Value multiMargin(Emitter &b, const Arguments &args) {
  Classification task(args);
  requireRank(args, task.scores, 1, 2);
  if (args.integer("p") != 1 && args.integer("p") != 2)
    args.reject("p", "1 or 2");
  Tensor scores = task.asRows(b, task.scores);
  Tensor targets = task.targetRows(b, args);
  Tensor column = b.unsqueeze(targets, 1);
  Tensor lead = b.combine<nn::SubOp>(b.gather(scores, column, 1), scores);
  Tensor hinge = b.call("pow", {b.call("relu", {b.sub(args.number("margin"), lead)}), args["p"]});
  Tensor isOther = b.call("ne", {b.positions(shapeOf(scores), 1), column});
  Tensor losses = b.meanOfRows(b.select(isOther, hinge, 0.0));
  if (task.classWeights)
    losses = b.mul(losses, b.indexSelect(task.classWeights, 0, targets));
  return task.finish(b, args, losses);
}

Value multiLabelSoftMargin(Emitter &b, const Arguments &args) {
  requireRank(args, args.tensor("input"), 1);
  Tensor losses = elementLosses<binaryEntropyOfLogits>(b, args);
  if (args.has("weight"))
    losses = b.combine<nn::MulOp>(losses, args.tensor("weight"));
  return reduceLoss(b, args, b.meanOfRows(losses));
}

Value marginRanking(Emitter &b, const Arguments &args) {
  auto all = b.unify({floatArgument(args, "input1"), args.tensor("input2"), args.tensor("target")});
  Tensor lead = b.mul(all[2], b.sub(all[0], all[1]));
  return reduceLoss(b, args, b.clampMin(b.sub(args.number("margin"), lead), 0.0));
}

Value cosineEmbedding(Emitter &b, const Arguments &args) {
  Tensor similarity = b.call("cosine_similarity", {args["input1"], args["input2"], -1});
  auto both = b.unify({similarity, args.tensor("target")});
  Tensor apart = b.clampMin(b.sub(both[0], args.number("margin")), 0.0);
  Tensor losses = b.select(b.compare(Predicate::Eq, both[1], -1.0), apart, 0.0);
  Tensor together = b.sub(1.0, both[0]);
  return reduceLoss(b, args, b.select(b.compare(Predicate::Eq, both[1], 1.0), together, losses));
}

Value tripletMargin(Emitter &b, const Arguments &args) {
  auto distance = [&](StringRef from, StringRef to) {
    return b.call("pairwise_distance", {args[from], args[to], args["p"], args["eps"]});
  };
  Tensor near = distance("anchor", "positive");
  Tensor far = distance("anchor", "negative");
  if (args.flag("swap"))
    far = b.combine<nn::MinOp>(far, distance("positive", "negative"));
  Tensor excess = b.combine<nn::SubOp>(b.add(near, args.number("margin")), far);
  return reduceLoss(b, args, b.clampMin(excess, 0.0));
}

Value gaussianNll(Emitter &b, const Arguments &args) {
  Tensor input = floatArgument(args, "input");
  Value spread = args.operand("var");
  if (const auto *given = spread.as<Tensor>(); given && rankOf(*given) == rankOf(input) - 1)
    spread = b.unsqueeze(*given, rankOf(*given));
  auto all = b.unify({input, args.tensor("target"), spread});
  // PyTorch clamps the variance out of the gradient's sight.
  Tensor lift = b.detach(b.sub(b.clampMin(all[2], args.number("eps")), all[2]));
  Tensor variance = b.add(all[2], lift);
  Tensor misfit = b.div(squaredError(b, args, all[0], all[1]), variance);
  Tensor twice = b.add(misfit, b.log(variance));
  if (args.flag("full"))
    twice = b.add(twice, std::log(2 * llvm::numbers::pi));
  return reduceLoss(b, args, b.mul(twice, 0.5));
}

} // namespace

// PyTorch's deprecated arguments keep their places, so that later ones can be given by position.
#define REDUCTION "size_average=None, reduce=None, reduction='mean'"

void addLosses(OpTable &table) {
  using enum Form;
  table.add(Function,
            "cross_entropy(input, target, weight=None, size_average=None, ignore_index=-100, "
            "reduce=None, reduction='mean', label_smoothing=0.0)",
            crossEntropy);
  table.add(Function,
            "nll_loss(input, target, weight=None, size_average=None, ignore_index=-100, "
            "reduce=None, reduction='mean')",
            nllLoss);
  table.add(Function, "mse_loss(input, target, " REDUCTION ", weight=None)",
            elementwise<squaredError>);
  table.add(Function, "l1_loss(input, target, " REDUCTION ", weight=None)",
            elementwise<absoluteError>);
  table.add(Function, "smooth_l1_loss(input, target, " REDUCTION ", beta=1.0)",
            elementwise<smoothL1>);
  table.add(Function, "huber_loss(input, target, reduction='mean', delta=1.0, weight=None)",
            elementwise<huber>);
  table.add(Function, "soft_margin_loss(input, target, " REDUCTION ")", elementwise<softMargin>);
  table.add(Function,
            "poisson_nll_loss(input, target, log_input=True, full=False, size_average=None, "
            "eps=1e-8, reduce=None, reduction='mean')",
            elementwise<poisson>);
  table.add(Function, "binary_cross_entropy(input, target, weight=None, " REDUCTION ")",
            binaryLoss<binaryEntropy>);
  table.add(Function,
            "binary_cross_entropy_with_logits(input, target, weight=None, " REDUCTION
            ", pos_weight=None)",
            binaryLoss<binaryEntropyOfLogits>);
  table.add(Function, "kl_div(input, target, " REDUCTION ", log_target=False)", klDiv);
  table.add(Function, "hinge_embedding_loss(input, target, margin=1.0, " REDUCTION ")",
            elementwise<hingeEmbedding>);
  table.add(Function,
            "multi_margin_loss(input, target, p=1, margin=1.0, weight=None, " REDUCTION ")",
            multiMargin);
  table.add(Function, "multilabel_soft_margin_loss(input, target, weight=None, " REDUCTION ")",
            multiLabelSoftMargin);
  table.add(Function, "margin_ranking_loss(input1, input2, target, margin=0, " REDUCTION ")",
            marginRanking);
  table.add(Function, "cosine_embedding_loss(input1, input2, target, margin=0, " REDUCTION ")",
            cosineEmbedding);
  table.add(Function,
            "triplet_margin_loss(anchor, positive, negative, margin=1.0, p=2, eps=1e-6, "
            "swap=False, " REDUCTION ")",
            tripletMargin);
  table.add(Function,
            "gaussian_nll_loss(input, target, var, full=False, eps=1e-6, reduction='mean')",
            gaussianNll);
}

} // namespace trainc::frontend
