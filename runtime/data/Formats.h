// The kinds of data file, and what to tell those who bring another.
#pragma once

#include "runtime/options/Options.h"
#include "runtime/program/Origin.h"

namespace trainc::runtime {

enum class DataFormat : uint8_t { Tensors, Ids, Text, Records };

/// Throws an `InputError` unless `path` exists and has a format that can be read.
DataFormat formatOf(const std::string &path);

/// Python that turns the chats in `path` into records of ids and labels.
std::string chatConversion(const std::string &path, const Origin &origin);

/// How text and records become tokens and examples.
struct TextSettings {
  static TextSettings from(const Origin &origin, const Options &options);

  /// Has the tokenizer and the end token.
  Origin origin;
  /// Where set, a record's field of this name is preferred to any other.
  std::optional<std::string> textField;
  bool packs = false;
  /// 0 for all that this process may use.
  int threads = 0;
};

} // namespace trainc::runtime
