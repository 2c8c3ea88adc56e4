// The command line of `trainc sample`.
#pragma once

#include "runtime/options/CommandLine.h"

namespace trainc::runtime {

struct SampleSettings {
  /// The names of these, for `CommandSyntax::ownFlags`.
  static TextList flags();
  /// Throws an `InputError` for a bad value.
  static SampleSettings from(const TextMap &flags);

  std::string prompt;
  int64_t newTokens = 100;
  /// 0 takes the likeliest token.
  double temperature = 1;
  /// 0 keeps every token.
  int64_t topK = 50;
  double topP = 1;
};

/// The options that matter to a sample. The others are reported.
Options keepSamplingOptions(const Options &given);

} // namespace trainc::runtime
