#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace trainc::runtime {

/// What a tokenizer searches valid UTF-8 for. Threads may share one.
class Pattern {
public:
  struct Span {
    size_t begin = 0;
    size_t end = 0;
    bool isMatch = false;
  };

  static Pattern literal(std::string_view text);
  /// In the dialect of tokenizer.json, which is Oniguruma's. Throws an `InputError`.
  static Pattern regex(std::string_view expression);

  /// The matches, and what lies between them.
  std::vector<Span> partition(std::string_view text) const;
  bool occursIn(std::string_view text) const;

private:
  struct Code;
  explicit Pattern(std::shared_ptr<const Code> code) : code(std::move(code)) {}

  std::shared_ptr<const Code> code;
};

} // namespace trainc::runtime
