#include "runtime/train/Schedule.h"
#include "test/runtime/Support.h"

namespace trainc::runtime {
namespace {

Schedule scheduleOf(std::string_view type, std::string_view settings, std::string_view flags = "") {
  return createSchedule(
      optionsOf(concat("--learning_rate 2 --lr_scheduler_type ", type, ' ', flags,
                       settings.empty() ? "" : " --lr_scheduler_kwargs ", settings)),
      6);
}

void expectRates(std::string_view type, int warmup, std::string_view settings,
                 const std::array<double, 6> &rates) {
  Schedule schedule = scheduleOf(type, settings, concat("--warmup_steps ", warmup));
  for (int step = 1; step <= 6; ++step)
    EXPECT_NEAR(schedule(step), rates[step - 1], 1e-5)
        << type << ' ' << settings << ", step " << step;
}

// The rates are those of `get_scheduler` in transformers 5.17.
TEST(Schedule, MatchesTheTrainer) {
  expectRates("linear", 0, "", {2, 1.66667, 1.33333, 1, 0.666667, 0.333333});
  expectRates("linear", 2, "", {0, 1, 2, 1.5, 1, 0.5});
  expectRates("cosine", 2, "", {0, 1, 2, 1.70711, 1, 0.292893});
  expectRates("cosine", 0, "num_cycles=1.5", {2, 1, 0, 1, 2, 1});
  expectRates("cosine_with_restarts", 1, "num_cycles=2",
              {0, 2, 1.30902, 0.190983, 1.80902, 0.690983});
  expectRates("cosine_with_min_lr", 2, "min_lr=0.5", {0, 1, 2, 1.78033, 1.25, 0.71967});
  expectRates("cosine_with_min_lr", 0, "min_lr_rate=0.1", {2, 1.87942, 1.55, 1.1, 0.65, 0.320577});
  expectRates("cosine_warmup_with_min_lr", 2, "min_lr_rate=0.1",
              {1, 2, 1.7364, 1.1, 0.463604, 0.2});
  expectRates("cosine_warmup_with_min_lr", 3, "min_lr=0.5 warmup_lr_rate=0.2",
              {0.4, 1.2, 2, 1.625, 0.875, 0.5});
  expectRates("polynomial", 1, "lr_end=0.5 power=2", {0, 2, 1.46, 1.04, 0.74, 0.56});
  expectRates("constant", 2, "", {2, 2, 2, 2, 2, 2});
  expectRates("constant_with_warmup", 2, "", {0, 1, 2, 2, 2, 2});
  expectRates("inverse_sqrt", 2, "", {0, 1, 2, 1.63299, 1.41421, 1.26491});
  expectRates("inverse_sqrt", 0, "timescale=3", {2, 1.73205, 1.54919, 1.41421, 1.30931, 1.22474});
  expectRates("warmup_stable_decay", 2, "num_decay_steps=3 min_lr_ratio=0.1",
              {0.2, 1.1, 2, 2, 1.55, 0.65});
  expectRates("warmup_stable_decay", 3, "num_decay_steps=2 warmup_type=cosine decay_type=linear",
              {0, 0.5, 1.5, 2, 2, 1});
  expectRates("warmup_stable_decay", 3,
              "num_decay_steps=2 num_stable_steps=0 warmup_type=1-sqrt decay_type=1-sqrt",
              {0, 0.367007, 0.845299, 2, 0.585786, 0});
  expectRates("linear", 9, "", {0, 0.222222, 0.444444, 0.666667, 0.888889, 1.11111});
}

TEST(Schedule, AShareOfWarmUpIsRoundedUp) {
  for (const char *flags : {"--warmup_ratio 0.2", "--warmup_steps 0.2"})
    EXPECT_EQ(scheduleOf("linear", "", flags)(2), 1);
  EXPECT_EQ(scheduleOf("linear", "", "--warmup_ratio 1")(4), 1);
}

TEST(Schedule, BadSettingsAreRefused) {
  auto errorFor = [](std::string_view type, std::string_view settings) {
    return errorOf([&] { scheduleOf(type, settings); });
  };
  EXPECT_THAT(errorFor("linear", "power=2"), mentions("linear", "'power'"));
  EXPECT_THAT(errorFor("cosine_with_min_lr", "minlr=0.1"), mentions("did you mean 'min_lr'"));
  EXPECT_THAT(errorFor("cosine_with_min_lr", ""), mentions("exactly one"));
  EXPECT_THAT(errorFor("cosine", "num_cycles=many"), mentions("num_cycles", "many"));
  EXPECT_THAT(errorFor("polynomial", "lr_end=3"), mentions("lr_end"));
  EXPECT_THAT(errorFor("warmup_stable_decay", ""), mentions("num_decay_steps"));
}

} // namespace
} // namespace trainc::runtime
