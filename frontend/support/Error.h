// A mistake in a model. It is thrown where it is found, and reported at the frontend's boundary.
#pragma once

#include "mlir/IR/Location.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SMLoc.h"

#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace trainc::frontend {

struct Note {
  mlir::Location location;
  std::string message;
};

/// A tensor whose last dimension is not the one that a weight expects.
struct FeatureMismatch {
  mlir::Value input;
  int64_t expected = 0;
};

struct Error : std::exception {
  explicit Error(std::string message, llvm::SMLoc location = {})
      : message(std::move(message)), location(location) {}

  const char *what() const noexcept override { return message.c_str(); }

  std::string message;
  /// Invalid where the thrower knows no source: the evaluator then blames what it was evaluating.
  llvm::SMLoc location;
  /// Set instead where the mistake is found in the finished graph.
  std::optional<mlir::Location> graphLocation;
  std::vector<Note> notes;
  /// Whether the program's own `raise` gave the message.
  bool wasRaised = false;
  /// Cleared where the mistake is in a config, so that the calls that found it do not matter.
  bool showsCalls = true;
  /// The tensors that the message is about, so that the evaluator can say where they come from.
  std::vector<mlir::Value> operands;
  std::optional<FeatureMismatch> featureMismatch;
};

template <typename... Args>
[[noreturn]] void failAt(llvm::SMLoc location, const char *format, Args &&...args) {
  throw Error(llvm::formatv(format, std::forward<Args>(args)...).str(), location);
}

template <typename... Args>
[[noreturn]] void fail(const char *format, Args &&...args) {
  failAt({}, format, std::forward<Args>(args)...);
}

/// Fails because of the shapes or types of `operands`.
template <typename... Args>
[[noreturn]] void failOn(llvm::ArrayRef<mlir::Value> operands, const char *format, Args &&...args) {
  Error error(llvm::formatv(format, std::forward<Args>(args)...).str());
  error.operands = operands.vec();
  throw Error(std::move(error));
}

/// Where a part of a source buffer starts.
inline llvm::SMLoc locationOf(llvm::StringRef text) {
  return llvm::SMLoc::getFromPointer(text.begin());
}

/// An op's location without the module path around it.
mlir::Location sourcePosition(mlir::Location location);

/// "; did you mean 'x'?" for the candidate that `name` most likely misspells, or nothing.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

/// "1 value" or "2 values".
std::string countOf(int64_t count, llvm::StringRef noun);

} // namespace trainc::frontend
