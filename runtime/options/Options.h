#pragma once

#include "runtime/options/OptionTable.h"

namespace trainc::runtime {

/// The options that were given, and the defaults of the rest.
class Options {
public:
  struct Setting {
    OptionValue value;
    /// `file:line` for a key of a config file; empty for a flag.
    std::string place;
    /// Whether it was given to `trainc build`, rather than to this command.
    bool builtIn = false;
  };

  /// Adds a setting to one layer. Lists and maps grow; two different scalars are refused.
  void add(const Option &option, Setting setting);
  void set(std::string_view name, OptionValue value) {
    given[&optionNamed(name)] = {std::move(value), ""};
  }
  void remove(std::string_view name) { given.erase(&optionNamed(name)); }
  /// Lays `higher` over these options. Only `-D` is merged, name by name.
  void override(const Options &higher);
  void markBuiltIn();

  /// In the order of the table.
  const std::map<const Option *, Setting> &settings() const { return given; }
  bool isGiven(std::string_view name) const { return given.contains(&optionNamed(name)); }
  /// Null where it was not given.
  const Setting *find(std::string_view name) const;

  OptionValue value(std::string_view name) const;
  bool flag(std::string_view name) const { return std::get<bool>(value(name)); }
  int64_t integer(std::string_view name) const { return std::get<int64_t>(value(name)); }
  double number(std::string_view name) const { return std::get<double>(value(name)); }
  std::string text(std::string_view name) const { return std::get<std::string>(value(name)); }
  TextList list(std::string_view name) const { return std::get<TextList>(value(name)); }
  TextMap map(std::string_view name) const { return std::get<TextMap>(value(name)); }

  /// Names an option the way it was given: `--seed`, or `config.yaml:3: seed`.
  std::string subject(std::string_view name) const;
  /// Its value and where that came from: `--seed 1`, or `seed: 1 (config.yaml:3)`.
  std::string quote(std::string_view name) const;

  /// Flags that give the same settings.
  TextList toFlags() const;

private:
  std::map<const Option *, Setting> given;
};

/// See `Options::subject`.
std::string subjectOf(const Option &option, std::string_view place);

} // namespace trainc::runtime
