// Reads JSON whose form is yet to be checked. Whatever is not as expected throws an `Error`.
#pragma once

#include "frontend/support/Error.h"

#include "llvm/Support/JSON.h"

namespace trainc::frontend {

llvm::json::Value parseJson(llvm::StringRef text);

/// The start of `value`'s text, for a message.
std::string quoteJson(const llvm::json::Value &value);

/// In these, `what` names the value in a message.
llvm::StringRef asString(const llvm::json::Value &value, const llvm::Twine &what);
int64_t asInteger(const llvm::json::Value &value, const llvm::Twine &what);
const llvm::json::Array &asArray(const llvm::json::Value &value, const llvm::Twine &what);

/// The members of an object. One that is null counts as absent.
class Fields {
public:
  Fields(const llvm::json::Value &value, const llvm::Twine &what);

  const llvm::json::Value *find(llvm::StringRef key) const;
  bool has(llvm::StringRef key) const { return find(key) != nullptr; }
  const llvm::json::Value &operator[](llvm::StringRef key) const;

  llvm::StringRef string(llvm::StringRef key) const;
  int64_t integer(llvm::StringRef key) const;
  Fields object(llvm::StringRef key) const;
  /// Where the member is absent, these give false, and nothing.
  bool flag(llvm::StringRef key) const;
  const llvm::json::Array &array(llvm::StringRef key) const;

  /// Sorted, and with those of null members.
  std::vector<llvm::StringRef> keys() const;
  void allowOnly(llvm::ArrayRef<llvm::StringRef> known) const;

private:
  const llvm::json::Object *members;
};

} // namespace trainc::frontend
