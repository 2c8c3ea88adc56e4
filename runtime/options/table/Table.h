// What the option table is written with. Each file in this folder adds the rows of one topic.
#pragma once

#include "runtime/options/OptionTable.h"

namespace trainc::runtime {

/// An option under construction.
struct Row : Option {
  Row(std::string_view rowName, OptionType rowType, std::string_view rowFallback = {},
      std::string_view rowHelp = {}) {
    name = rowName;
    type = rowType;
    fallback = rowFallback;
    help = rowHelp;
  }

  Row &alias(std::string_view names) { return set(aliases, names); }
  Row &among(std::string_view words) { return set(choices, words); }
  Row &only(std::string_view words) { return set(supported, words); }
  Row &insteadOf(std::string_view other) { return set(rival, other); }
  Row &changesProgram() { return set(effect, OptionEffect::Program); }
  Row &atLeast(double bound) { return set(least, bound); }
  Row &atMost(double bound) { return set(most, bound); }
  Row &below(double bound) { return atMost(bound).set(excludesMost, true); }
  Row &anySign() { return atLeast(-INFINITY); }

private:
  template <typename T>
  Row &set(T &field, T value) {
    field = value;
    return *this;
  }
};

struct Table {
  using Rows = std::initializer_list<Row>;

  void group(std::string_view title, Rows rows) {
    for (const Option &row : rows)
      options.emplace_back(row).group = title;
  }

  void withoutEffect(std::string_view reason, Rows rows) {
    for (const Option &row : rows) {
      Option &option = options.emplace_back(row);
      option.effect = OptionEffect::None;
      option.help = reason;
    }
  }

  /// A row's default is the one value that is accepted, unless it lists others.
  void unavailable(std::string_view feature, Rows rows) {
    for (const Option &row : rows) {
      Option &option = options.emplace_back(row);
      option.effect = OptionEffect::Unavailable;
      option.help = feature;
      if (option.supported.empty())
        option.supported = option.fallback;
    }
  }

  std::vector<Option> options;
};

inline constexpr std::string_view floatTypes =
    "fp32=f32=float32=torch.float32 bf16=bfloat16=torch.bfloat16 "
    "fp16=f16=float16=half=torch.float16";

void addModelRows(Table &table);
void addTargetRows(Table &table);
void addDataRows(Table &table);
void addOptimizerRows(Table &table);
void addPrecisionRows(Table &table);
void addLoraRows(Table &table);
void addShardingRows(Table &table);
void addLaunchRows(Table &table);
void addOutputRows(Table &table);

} // namespace trainc::runtime
