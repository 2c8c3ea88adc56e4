// Numbers that follow the batch size, which a JSON graph holds as strings such as "16 * batch".
#pragma once

#include "frontend/value/Value.h"

namespace trainc::frontend {

/// Takes numbers, `batch`, `inf`, `nan`, brackets and Python's `+ - * / // **`. Gives an integer
/// or a float as Python would, or nothing if `text` is no such formula.
std::optional<Value> evaluateFormula(llvm::StringRef text, int64_t batch);

/// What a number is at one batch size.
struct Observation {
  int64_t batch = 0;
  double number = 0;
};

/// A formula that gives all the `observations`, of which there are at least four.
std::optional<std::string> fitFormula(llvm::ArrayRef<Observation> observations);

} // namespace trainc::frontend
