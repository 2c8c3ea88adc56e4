#include "runtime/options/BuildOptions.h"

#include "runtime/cpu/Processor.h"
#include "runtime/options/CommandLine.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime {

/// No word of a command line can hold it.
static constexpr char flagSeparator = '\0';

static OptionValue sortedIfList(OptionValue value) {
  if (auto *items = std::get_if<TextList>(&value)) {
    std::sort(items->begin(), items->end());
    items->erase(std::unique(items->begin(), items->end()), items->end());
  }
  return value;
}

static bool isAuto(const OptionValue &value) { return value == OptionValue(std::string("auto")); }

Options resolveProgramOptions(const Options &options) {
  Options resolved;
  for (const Option &option : optionTable()) {
    if (option.effect != OptionEffect::Program)
      continue;
    OptionValue value = sortedIfList(options.value(option.name));
    if (option.name == "target" && isAuto(value))
      value = std::string("cpu");
    if (option.name == "cpu_arch" && isAuto(value)) {
      requireCpuArch("avx2");
      value = std::string(hostCpuArch());
    }
    resolved.add(option, {value, ""});
  }
  return resolved;
}

std::string serializeOptions(const Options &options) {
  return join(options.toFlags(), {&flagSeparator, 1});
}

Options deserializeOptions(std::string_view text) {
  Options options = parseCommandLine(split(text, flagSeparator)).options;
  options.markBuiltIn();
  return options;
}

static std::string asFlags(const Option &option, const OptionValue &value) {
  std::string flag = subjectOf(option, "");
  TextList words = toWords(value);
  if (words.empty())
    return "no " + flag;
  return concat(flag, ' ', join(words, option.type == OptionType::Map ? " " + flag + " " : " "));
}

Options applyToBuild(const Options &built, const Options &given) {
  Options merged = built;
  merged.override(given);
  TextList mistakes;
  for (const auto &[option, setting] : given.settings()) {
    OptionValue fixed = built.value(option->name);
    OptionValue wanted = sortedIfList(merged.value(option->name));
    if (option->effect != OptionEffect::Program || wanted == fixed || isAuto(wanted) ||
        !option->supports(wanted))
      continue;
    mistakes.push_back(concat(given.subject(option->name), " changes the program, and this binary ",
                              "was built with ", asFlags(*option, fixed),
                              "; rebuild it: trainc build MODEL -o BINARY with ",
                              asFlags(*option, wanted)));
  }
  if (!mistakes.empty())
    throw InputError(join(mistakes, "\n"));
  return merged;
}

} // namespace trainc::runtime
