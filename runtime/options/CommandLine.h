#pragma once

#include "runtime/options/Options.h"

namespace trainc::runtime {

struct CommandLine {
  /// The flags, laid over the config file that they name.
  Options options;
  std::string model;
  std::string configFile;
  /// The values of `CommandSyntax::ownFlags`, and an empty one for each of its switches.
  TextMap ownFlags;
};

struct CommandSyntax {
  bool takesModel = false;
  /// Flags that take one value and are not options, such as `-o`.
  TextList ownFlags;
  /// The same without a value.
  TextList ownSwitches = {};
};

bool asksForHelp(std::span<const std::string> words);

CommandLine parseCommandLine(std::span<const std::string> words, const CommandSyntax &syntax = {});

} // namespace trainc::runtime
