#include "runtime/train/Schedule.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <numbers>

namespace trainc::runtime {
namespace {

/// The share of the peak rate, given the number of steps already taken.
using Factor = std::function<double(double taken)>;

/// `lr_scheduler_kwargs`, of which each must be asked for.
class Settings {
public:
  explicit Settings(const Options &options)
      : given(options.map("lr_scheduler_kwargs")), type(options.text("lr_scheduler_type")),
        subject(options.subject("lr_scheduler_kwargs")) {}

  template <typename... Parts>
  InputError error(const Parts &...parts) const {
    return InputError(subject, ": the ", type, " schedule ", parts...);
  }

  std::optional<double> number(const std::string &key) {
    std::optional<std::string> word = find(key);
    if (!word)
      return std::nullopt;
    std::optional<double> value = parseNumber(*word);
    if (!value || !std::isfinite(*value) || *value < 0)
      throw error("takes a number of at least 0 for ", key, ", not '", *word, "'");
    return value;
  }

  std::optional<std::string> find(const std::string &key) {
    asked.push_back(key);
    auto found = given.find(key);
    return found == given.end() || found->second == "None" ? std::nullopt
                                                           : std::optional(found->second);
  }

  void refuseUnknownKeys() const {
    for (const auto &[key, value] : given)
      if (std::ranges::count(asked, key) == 0)
        throw error("has no setting '", key, "'; it takes ", asked.empty() ? "none" : join(asked),
                    suggest(key, asked));
  }

private:
  TextMap given;
  std::string type;
  std::string subject;
  TextList asked;
};

struct Span {
  double peak;
  double warmup;
  double total;

  double progress(double taken) const { return (taken - warmup) / std::max(1.0, total - warmup); }
};

double cosine(double progress, double cycles) {
  return 0.5 * (1 + std::cos(2 * std::numbers::pi * cycles * progress));
}

double withFloor(double factor, double floor) {
  return std::max(0.0, factor * (1 - floor) + floor);
}

Factor afterWarmup(Span span, Factor rest) {
  return [span, rest = std::move(rest)](double taken) {
    return taken < span.warmup ? taken / span.warmup : rest(taken);
  };
}

Factor cosineWithFloor(Span span, Settings &settings, bool countsFromOne) {
  double cycles = settings.number("num_cycles").value_or(0.5);
  std::optional<double> rate = settings.number("min_lr");
  std::optional<double> share = settings.number("min_lr_rate");
  std::optional<double> start = countsFromOne ? settings.number("warmup_lr_rate") : std::nullopt;
  settings.refuseUnknownKeys();
  if (rate.has_value() == share.has_value())
    throw settings.error("needs exactly one of min_lr and min_lr_rate");
  if (rate > 0 && span.peak == 0)
    throw settings.error("cannot reach min_lr from a learning rate of 0");
  double floor = rate > 0 ? *rate / span.peak : share.value_or(0);

  Factor decay = [=](double taken) {
    return withFloor(cosine(span.progress(taken), cycles), floor);
  };
  if (!countsFromOne)
    return afterWarmup(span, decay);
  return [=](double taken) {
    if (taken >= span.warmup)
      return decay(taken + 1);
    return start ? withFloor(taken / std::max(1.0, span.warmup - 1), *start)
                 : (taken + 1) / span.warmup;
  };
}

Factor polynomial(Span span, Settings &settings) {
  double end = settings.number("lr_end").value_or(1e-7);
  double power = settings.number("power").value_or(1);
  if (end >= span.peak)
    throw settings.error("needs lr_end (", end, ") to be below the learning rate (", span.peak,
                         ")");
  return afterWarmup(span, [=](double taken) {
    return withFloor(std::pow(1 - span.progress(taken), power), end / span.peak);
  });
}

Factor inverseSqrt(Span span, Settings &settings) {
  double timescale = settings.number("timescale").value_or(span.warmup > 0 ? span.warmup : 10000);
  if (timescale == 0)
    throw settings.error("needs a timescale above 0");
  return afterWarmup(span, [=](double taken) {
    return 1 / std::sqrt((taken + timescale - span.warmup) / timescale);
  });
}

/// A curve that falls from 1 to 0 as its argument goes from 0 to 1.
std::function<double(double)> fallingCurve(Settings &settings, const std::string &key,
                                           const std::string &fallback, double cycles) {
  std::string shape = settings.find(key).value_or(fallback);
  if (shape == "linear")
    return [](double progress) { return 1 - progress; };
  if (shape == "cosine")
    return [cycles](double progress) { return cosine(progress, cycles); };
  if (shape == "1-sqrt")
    return [](double progress) { return 1 - std::sqrt(progress); };
  throw settings.error("takes linear, cosine or 1-sqrt for ", key, ", not '", shape, "'");
}

Factor warmupStableDecay(Span span, Settings &settings) {
  std::optional<double> decaySteps = settings.number("num_decay_steps");
  std::optional<double> stableSteps = settings.number("num_stable_steps");
  double floor = settings.number("min_lr_ratio").value_or(0);
  auto warmupCurve = fallingCurve(settings, "warmup_type", "linear", 0.5);
  auto decayCurve =
      fallingCurve(settings, "decay_type", "cosine", settings.number("num_cycles").value_or(0.5));
  settings.refuseUnknownKeys();
  if (!decaySteps)
    throw settings.error("needs num_decay_steps");
  double length = *decaySteps;
  double decayStart = stableSteps ? span.warmup + *stableSteps : span.total - length;
  return [=](double taken) {
    if (taken < span.warmup)
      return withFloor(warmupCurve(1 - taken / span.warmup), floor);
    if (taken < decayStart)
      return 1.0;
    if (taken < decayStart + length)
      return withFloor(decayCurve((taken - decayStart) / std::max(1.0, length)), floor);
    return floor;
  };
}

Factor createFactor(std::string_view type, Span span, Settings &settings) {
  if (type == "constant")
    return [](double) { return 1.0; };
  if (type == "constant_with_warmup")
    return afterWarmup(span, [](double) { return 1.0; });
  if (type == "linear")
    return afterWarmup(span, [=](double taken) { return 1 - span.progress(taken); });
  if (type == "cosine") {
    double cycles = settings.number("num_cycles").value_or(0.5);
    return afterWarmup(span, [=](double taken) { return cosine(span.progress(taken), cycles); });
  }
  if (type == "cosine_with_restarts") {
    double cycles = settings.number("num_cycles").value_or(1);
    return afterWarmup(span, [=](double taken) {
      return cosine(std::fmod(cycles * span.progress(taken), 1), 0.5);
    });
  }
  if (type == "cosine_with_min_lr" || type == "cosine_warmup_with_min_lr")
    return cosineWithFloor(span, settings, type == "cosine_warmup_with_min_lr");
  if (type == "polynomial")
    return polynomial(span, settings);
  if (type == "inverse_sqrt")
    return inverseSqrt(span, settings);
  if (type == "warmup_stable_decay")
    return warmupStableDecay(span, settings);
  throw std::logic_error(concat("the schedule ", type, " has no formula"));
}

} // namespace

int64_t resolveSteps(double countOrShare, int64_t totalSteps) {
  return static_cast<int64_t>(
      countOrShare < 1 ? std::ceil(static_cast<double>(totalSteps) * countOrShare) : countOrShare);
}

Schedule createSchedule(const Options &options, int64_t totalSteps) {
  auto total = static_cast<double>(totalSteps);
  double warmup =
      std::max(static_cast<double>(resolveSteps(options.number("warmup_steps"), totalSteps)),
               std::ceil(total * options.number("warmup_ratio")));
  Span span{options.number("learning_rate"), warmup, total};
  Settings settings(options);
  Factor factor = createFactor(options.text("lr_scheduler_type"), span, settings);
  settings.refuseUnknownKeys();
  return [span, factor](int64_t step) { return span.peak * factor(static_cast<double>(step - 1)); };
}

} // namespace trainc::runtime
