// Shows examples as the model gets them, for `trainc data`.
#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/tokenizer/Tokenizer.h"

namespace trainc::runtime {

class Preview {
public:
  /// Tokens are shown as text with a tokenizer, and as numbers without.
  Preview(const Dataset &data, const Tokenizer *tokenizer);

  /// One line, with every input by its name. `targets` is derived for a model that takes `labels`.
  std::string asJson(int64_t example) const;
  /// The tokens that are predicted stand between `openMark` and `closeMark`.
  std::string asText(int64_t example) const;

  static constexpr std::string_view openMark = "«";
  static constexpr std::string_view closeMark = "»";

private:
  /// Empty unless the model has such an input of integers, one for each token.
  std::vector<int64_t> sequenceOf(std::string_view name, int64_t example) const;
  std::vector<int64_t> targetsOf(int64_t example) const;
  std::vector<std::string> numbersOf(size_t input, int64_t example) const;
  std::string spell(std::span<const int64_t> ids, std::span<const int64_t> targets) const;

  const Dataset &data;
  const Tokenizer *tokenizer;
};

} // namespace trainc::runtime
