#include "runtime/options/BuildOptions.h"

#include "runtime/cpu/Processor.h"
#include "runtime/options/CommandLine.h"
#include "runtime/options/Precision.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime {

/// No word of a command line can hold it.
static constexpr char flagSeparator = '\0';

static OptionValue sortedIfList(OptionValue value) {
  if (auto *items = std::get_if<TextList>(&value))
    return sortedSet(*items);
  return value;
}

static bool isAuto(const OptionValue &value) { return value == OptionValue(std::string("auto")); }

Options resolveProgramOptions(const Options &options) {
  Options resolved = resolvePrecision(options).options;
  for (const Option &option : optionTable()) {
    if (option.effect != OptionEffect::Program || decidesPrecision(option))
      continue;
    OptionValue value = sortedIfList(options.value(option.name));
    if (option.name == "target" && isAuto(value))
      value = std::string("cpu");
    if (option.name == "cpu_arch" && isAuto(value)) {
      requireCpuArch("avx2");
      value = std::string(quickestCpuArch());
    }
    resolved.add(option, {value, ""});
  }
  return resolved;
}

Options withoutProgramOptions(Options options) {
  for (const Option &option : optionTable())
    if (option.effect == OptionEffect::Program)
      options.remove(option.name);
  return options;
}

Options resolveBuildOptions(const Options &options) {
  Options all = withoutProgramOptions(options);
  all.override(resolveProgramOptions(options));
  return all;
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

static std::string asFlags(const Options &options) {
  TextList flags;
  for (const auto &[option, setting] : options.settings())
    flags.push_back(asFlags(*option, setting.value));
  return join(flags, " ");
}

static std::string askToRebuild(std::string_view subject, std::string_view fixed,
                                std::string_view wanted) {
  return concat(subject, " changes the program, and this binary was built with ", fixed,
                "; rebuild it: trainc build MODEL -o BINARY with ", wanted);
}

/// A precision has many spellings, so it is compared as a whole.
static void findPrecisionChange(const Options &built, const Options &merged, TextList &mistakes) {
  std::string fixed = asFlags(resolvePrecision(built).options);
  std::string wanted = asFlags(resolvePrecision(merged).options);
  if (wanted == fixed)
    return;
  TextList causes;
  for (const auto &[option, setting] : merged.settings())
    if (decidesPrecision(*option) && setting.value != built.value(option->name))
      causes.push_back(merged.quote(option->name));
  mistakes.push_back(askToRebuild(join(causes, " with "), fixed, wanted));
}

Options applyToBuild(const Options &built, const Options &given) {
  Options merged = built;
  merged.override(given);
  TextList mistakes;
  for (const auto &[option, setting] : given.settings()) {
    OptionValue fixed = built.value(option->name);
    OptionValue wanted = sortedIfList(merged.value(option->name));
    if (option->effect != OptionEffect::Program || decidesPrecision(*option) || wanted == fixed ||
        isAuto(wanted) || !option->supports(wanted))
      continue;
    mistakes.push_back(askToRebuild(given.subject(option->name), asFlags(*option, fixed),
                                    asFlags(*option, wanted)));
  }
  findPrecisionChange(built, merged, mistakes);
  if (!mistakes.empty())
    throw InputError(join(mistakes, "\n"));
  return merged;
}

} // namespace trainc::runtime
