#include "frontend/syntax/Ast.h"

#include <array>

namespace trainc::frontend::ast {

llvm::StringRef spellingOf(BinaryOperator op) {
  static constexpr std::array spellings = {"+",  "-", "*",  "/",  "//",     "%",  "**",    "@",
                                           "&",  "|", "^",  "<<", ">>",     "==", "!=",    "<",
                                           "<=", ">", ">=", "in", "not in", "is", "is not"};
  static_assert(spellings.size() == static_cast<size_t>(BinaryOperator::IsNot) + 1);
  return spellings[static_cast<size_t>(op)];
}

std::string pathOf(const Expression &expression) {
  std::string suffix;
  const Expression *part = &expression;
  while (const auto *attribute = part->as<Attribute>()) {
    suffix.insert(0, "." + attribute->name.str());
    part = attribute->object;
  }
  const auto *name = part->as<Name>();
  return name ? name->name.str() + suffix : "";
}

} // namespace trainc::frontend::ast
