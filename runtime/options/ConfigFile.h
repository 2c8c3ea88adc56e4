#pragma once

#include "runtime/options/Options.h"

namespace trainc::runtime {

/// Reads YAML or JSON. Each value is read by its key's type, so an unquoted `no` is a word where a
/// word is wanted. One `InputError` lists every mistake, each with its line.
Options parseConfig(const std::string &text, const std::string &fileName);
Options readConfigFile(const std::string &path);

/// Reads a flag's value such as `{"min_lr": 1e-5}`.
TextMap parseInlineMap(const std::string &text, std::string_view subject);

} // namespace trainc::runtime
