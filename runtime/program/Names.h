// The names of a program's scalars and entry points.
#pragma once

#include <string_view>

namespace trainc::runtime {

/// The names of the scalars that the runtime and the program exchange. A program lists only those
/// that it uses.
namespace control {
// Set before every entry point. All are i64.
inline constexpr std::string_view seed = "seed";
/// The step, from 1.
inline constexpr std::string_view step = "step";
inline constexpr std::string_view rank = "rank";
/// How many micro-batches of this global batch the rank has had before. Sums start afresh at 0.
inline constexpr std::string_view round = "round";
/// The position of the micro-batch's first example in its global batch. The whole validation set
/// is one global batch. A term of the parameters alone counts where this is 0.
inline constexpr std::string_view firstExample = "first_example";
/// How many leading rows are real. The others are filler: copies of a real row. With 0, the
/// micro-batch adds nothing to any sum or amax.
inline constexpr std::string_view rows = "rows";

// Left by `micro` and `eval`. All are f32.
/// This micro-batch's part of the loss; the parts add up to the loss of the global batch. Where
/// `Manifest::cutsBatch` is false it is the micro-batch's own loss, and the runtime takes the mean.
inline constexpr std::string_view loss = "loss";
/// Zero in every micro-batch of a global batch that has no targets, and only then.
inline constexpr std::string_view hasTargets = "has_targets";

// Set before `update`. All are f32; the runtime derives them in f64.
inline constexpr std::string_view learningRate = "learning_rate";
/// 1 - learning rate * weight decay.
inline constexpr std::string_view decayFactor = "decay_factor";
/// Infinity for no clipping.
inline constexpr std::string_view maxGradNorm = "max_grad_norm";
/// 1, or 1 / the step's micro-batches where `Manifest::cutsBatch` is false.
inline constexpr std::string_view gradScale = "grad_scale";
inline constexpr std::string_view beta1 = "beta1";
inline constexpr std::string_view oneMinusBeta1 = "one_minus_beta1";
inline constexpr std::string_view beta2 = "beta2";
inline constexpr std::string_view oneMinusBeta2 = "one_minus_beta2";
inline constexpr std::string_view epsilon = "epsilon";
/// learning rate / (1 - beta1^t), where t counts updates from 1.
inline constexpr std::string_view stepSize = "step_size";
/// 1 / sqrt(1 - beta2^t).
inline constexpr std::string_view varianceCorrection = "variance_correction";

// Left by `update`. All are f32.
/// The norm before clipping.
inline constexpr std::string_view gradNorm = "grad_norm";
/// 1 where the scaled gradients overflowed, and only the loss scale was changed.
inline constexpr std::string_view skipped = "skipped";
/// Only where `update` guards itself, and so may be launched before the host has seen the loss. It
/// is 0, and no state has changed, after a step without targets. A step with a bad index, or with a
/// loss or a norm that is not finite, may spoil the state.
inline constexpr std::string_view applied = "applied";

/// An f32 that only fp16 programs have. It is set once, before step 1; `update` halves it on an
/// overflow, and doubles it after 2000 steps without one.
inline constexpr std::string_view lossScale = "loss_scale";
} // namespace control

/// The entry points. A step runs `prepare` on each micro-batch, then `micro` on each, then
/// `update`; an evaluation runs `eval_prepare` on each batch, then `eval` on each.
///
/// Micro-batch `i` goes to rank `i % ranks`, in round `i / ranks`, and every rank runs every entry
/// point equally often. The program has the collectives: each `prepare` adds the denominators of
/// all ranks, and gradients are summed in `micro` or at the start of `update`. The loss, its
/// `has_targets` and the index checks are the rank's own; all that `update` leaves is equal on
/// every rank.
namespace entry {
/// Fills every parameter and its scale from the seed, and touches nothing else.
inline constexpr std::string_view init = "init";
/// Casts the weights. Runs between any change to them (`init`, loading, `update`) and the next
/// `prepare` or `eval_prepare`.
inline constexpr std::string_view refresh = "refresh";
inline constexpr std::string_view prepare = "prepare";
inline constexpr std::string_view micro = "micro";
inline constexpr std::string_view update = "update";
inline constexpr std::string_view evalPrepare = "eval_prepare";
inline constexpr std::string_view eval = "eval";
} // namespace entry

} // namespace trainc::runtime
