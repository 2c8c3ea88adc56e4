#include "runtime/options/Help.h"

#include "runtime/support/Text.h"

#include <array>

namespace trainc::runtime {

static std::string wrap(std::string_view text, size_t indent) {
  constexpr size_t width = 100;
  std::string wrapped;
  std::string line;
  auto endLine = [&] { wrapped += concat(std::string(indent, ' '), line, '\n'); };
  for (const std::string &word : split(text, ' ')) {
    if (!line.empty() && indent + line.size() + 1 + word.size() > width) {
      endLine();
      line.clear();
    }
    line += line.empty() ? word : " " + word;
  }
  endLine();
  return wrapped;
}

static std::string describeOption(const Option &option, const Options &built) {
  // In the order of `OptionType`.
  constexpr std::array placeholders = {"[BOOL]",       "N", "X", "TEXT", "CHOICE", "A,B...",
                                       "NAME=VALUE..."};
  std::string fallback =
      built.isGiven(option.name) ? toText(built.value(option.name)) : std::string(option.fallback);
  std::string heading = concat(option.effect == OptionEffect::Program ? "* --" : "  --",
                               option.name, ' ', placeholders[static_cast<size_t>(option.type)],
                               fallback.empty() ? "" : "  (" + fallback + ")");
  std::string help(option.help);
  if (option.type == OptionType::Choice)
    help += concat(" One of: ", join(option.usableChoices()), '.');
  return heading + '\n' + wrap(help, 6);
}

std::string describeOptions(const Options &built) {
  std::string text = wrap("Each option is a flag (--max_steps 9, --max-steps=9) and a key of "
                          "--config_file. Defaults are in brackets. An option marked * changes "
                          "the program, and is fixed in a binary.",
                          0);
  std::string_view group;
  TextList unavailable;
  for (const Option &option : optionTable()) {
    if (option.effect == OptionEffect::Unavailable &&
        (unavailable.empty() || unavailable.back() != option.help))
      unavailable.emplace_back(option.help);
    if (option.group.empty())
      continue;
    if (option.group != group)
      text += concat('\n', group = option.group, ":\n");
    text += describeOption(option, built);
  }
  return concat(text, '\n',
                wrap(concat("Other options of accelerate and the Trainer are reported as having no "
                            "effect, or refused. Not available in this version: ",
                            join(unavailable, "; "), '.'),
                     0));
}

} // namespace trainc::runtime
