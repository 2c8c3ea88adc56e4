#pragma once

#include "frontend/Frontend.h"

namespace trainc::frontend {

/// Reads the torch.export archive that the options name. Throws `Error`.
mlir::OwningOpRef<mlir::ModuleOp> importExportArchive(const ImportOptions &options,
                                                      llvm::SourceMgr &sources,
                                                      mlir::MLIRContext &context);

} // namespace trainc::frontend
