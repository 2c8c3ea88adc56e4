// What turns the many spellings of a topic's options into one.
#pragma once

#include "runtime/options/OptionChecks.h"

namespace trainc::runtime {

struct ResolvedOptions {
  /// In one spelling, so that equal programs have equal options. Resolving them changes nothing.
  Options options;
  /// Those that would have no effect, whether or not they were given.
  std::vector<IdleOption> idle;
};

class OptionResolver {
protected:
  using Names = std::initializer_list<std::string_view>;

  /// `topic` is a noun for messages, such as `precision`.
  OptionResolver(const Options &options, std::string_view topic) : options(options), topic(topic) {}

  /// A flag beats a file's key, which beats what a binary was built with. 0 if not given.
  int rankOf(std::string_view name) const;
  bool isBuiltIn(std::string_view name) const;

  /// Throws an `InputError` that names both sides, and where each came from.
  [[noreturn]] void refuse(std::string_view first, std::string_view second,
                           std::string_view why) const;

  /// Puts a value in the result, unless it is the default.
  void keep(std::string_view name, const OptionValue &value);
  void keepAll(Names names);
  /// An option keeps the first reason that it is given.
  void setAside(Names names, const std::string &reason);

  const Options &options;
  ResolvedOptions result;

private:
  std::string_view topic;
};

} // namespace trainc::runtime
