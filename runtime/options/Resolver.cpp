#include "runtime/options/Resolver.h"

#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime {

int OptionResolver::rankOf(std::string_view name) const {
  const Options::Setting *setting = options.find(name);
  if (!setting)
    return 0;
  if (setting->builtIn)
    return 1;
  return setting->place.empty() ? 3 : 2;
}

bool OptionResolver::isBuiltIn(std::string_view name) const {
  return options.isGiven(name) && options.find(name)->builtIn;
}

void OptionResolver::refuse(std::string_view first, std::string_view second,
                            std::string_view why) const {
  throw InputError(
      options.quote(first), " contradicts ", options.quote(second), ": ", why,
      isBuiltIn(first) || isBuiltIn(second)
          ? concat("; for another ", topic, ", rebuild it: trainc build MODEL -o BINARY")
          : "");
}

void OptionResolver::keep(std::string_view name, const OptionValue &value) {
  if (value != optionNamed(name).defaultValue())
    result.options.set(name, value);
}

void OptionResolver::keepAll(Names names) {
  for (std::string_view name : names)
    keep(name, options.value(name));
}

void OptionResolver::setAside(Names names, const std::string &reason) {
  for (std::string_view name : names)
    if (const Option *option = &optionNamed(name);
        std::ranges::count(result.idle, option, &IdleOption::option) == 0)
      result.idle.push_back({option, reason});
}

} // namespace trainc::runtime
