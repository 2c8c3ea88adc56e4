// Where an op comes from, when that is no line of a source file.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace trainc::nn {

/// A location that is told in words, such as `graph.json: node 'h'`.
inline mlir::Location namedPlace(mlir::MLIRContext &context, const llvm::Twine &words) {
  return mlir::FusedLoc::get(&context, {mlir::UnknownLoc::get(&context)},
                             mlir::StringAttr::get(&context, words));
}

/// The words of a `namedPlace`, or nothing.
inline llvm::StringRef wordsOf(mlir::Location location) {
  auto place = location->findInstanceOf<mlir::FusedLocWith<mlir::StringAttr>>();
  return place ? place.getMetadata().getValue() : llvm::StringRef();
}

/// Marks `place` as lying in the module `path`, which is empty for the model itself.
inline mlir::Location inModule(llvm::StringRef path, mlir::Location place) {
  if (path.empty())
    return place;
  return mlir::NameLoc::get(mlir::StringAttr::get(place.getContext(), path), place);
}

} // namespace trainc::nn
