#include "runtime/options/Options.h"

#include "runtime/support/Error.h"

namespace trainc::runtime {

std::string subjectOf(const Option &option, std::string_view place) {
  if (!place.empty())
    return concat(place, ": ", option.name);
  return option.name == "defines" ? "-D" : concat("--", option.name);
}

void Options::add(const Option &option, Setting setting) {
  auto [position, inserted] = given.try_emplace(&option, setting);
  if (inserted)
    return;
  Setting &earlier = position->second;
  auto contradiction = [&](const std::string &first, const std::string &second) {
    return InputError(subjectOf(option, setting.place), " is given as both '", first, "' and '",
                      second, "'", earlier.place.empty() ? "" : "; the first is at ",
                      earlier.place);
  };

  // Flags add to a list, but a file that repeats a key has two opinions.
  if (auto *items = std::get_if<TextList>(&earlier.value); items && setting.place.empty()) {
    const auto &more = std::get<TextList>(setting.value);
    items->insert(items->end(), more.begin(), more.end());
  } else if (auto *pairs = std::get_if<TextMap>(&earlier.value)) {
    for (const auto &[key, value] : std::get<TextMap>(setting.value))
      if (const std::string &kept = pairs->try_emplace(key, value).first->second; kept != value)
        throw contradiction(concat(key, '=', kept), concat(key, '=', value));
  } else if (earlier.value != setting.value) {
    throw contradiction(toText(earlier.value), toText(setting.value));
  }
}

void Options::override(const Options &higher) {
  TextMap lowerDefines = map("defines");
  for (const auto &[option, setting] : higher.given)
    if (!option->rival.empty())
      remove(option->rival);
  for (const auto &[option, setting] : higher.given) {
    given[option] = setting;
    if (option->name == "defines")
      std::get<TextMap>(given[option].value).merge(lowerDefines);
  }
}

void Options::markBuiltIn() {
  for (auto &[option, setting] : given)
    setting.builtIn = true;
}

OptionValue Options::value(std::string_view name) const {
  const Option &option = optionNamed(name);
  auto found = given.find(&option);
  return found == given.end() ? option.defaultValue() : found->second.value;
}

std::string Options::subject(std::string_view name) const {
  const Option &option = optionNamed(name);
  auto found = given.find(&option);
  return subjectOf(option, found == given.end() ? "" : found->second.place);
}

TextList Options::toFlags() const {
  TextList flags;
  for (const auto &[option, setting] : given) {
    TextList words = toWords(setting.value);
    if (words.empty())
      words.emplace_back();
    for (const std::string &word : words)
      flags.push_back(concat("--", option->name, '=', word));
  }
  return flags;
}

} // namespace trainc::runtime
