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

const Options::Setting *Options::find(std::string_view name) const {
  auto found = given.find(&optionNamed(name));
  return found == given.end() ? nullptr : &found->second;
}

OptionValue Options::value(std::string_view name) const {
  const Setting *setting = find(name);
  return setting ? setting->value : optionNamed(name).defaultValue();
}

std::string Options::subject(std::string_view name) const {
  const Setting *setting = find(name);
  return subjectOf(optionNamed(name), setting ? setting->place : "");
}

std::string Options::quote(std::string_view name) const {
  const Setting *setting = find(name);
  if (setting && !setting->place.empty())
    return concat(name, ": ", toText(setting->value), " (", setting->place, ')');
  return concat(setting && setting->builtIn ? "this binary's " : "", subject(name), ' ',
                toText(value(name)));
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
