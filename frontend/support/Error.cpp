#include "frontend/support/Error.h"

#include <algorithm>

namespace trainc::frontend {

mlir::Location sourcePosition(mlir::Location location) {
  auto named = mlir::dyn_cast<mlir::NameLoc>(location);
  return named ? named.getChildLoc() : location;
}

/// The edit distance, with swapped neighbours counted as one edit and case as none.
static size_t typingDistance(llvm::StringRef written, llvm::StringRef meant) {
  std::string left = written.lower();
  std::string right = meant.lower();
  std::vector<std::vector<size_t>> cost(left.size() + 1, std::vector<size_t>(right.size() + 1));
  for (size_t i = 0; i <= left.size(); ++i) {
    for (size_t j = 0; j <= right.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      size_t replace = cost[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replace, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates) {
  constexpr size_t longestName = 64;
  if (name.size() > longestName)
    return "";
  llvm::StringRef best;
  size_t bestDistance = (name.size() + 1) / 3 + 1;
  for (llvm::StringRef candidate : candidates) {
    if (candidate == name || candidate.size() > longestName)
      continue;
    size_t distance = typingDistance(name, candidate);
    if (distance < bestDistance) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best.empty() ? "" : ("; did you mean '" + best + "'?").str();
}

std::string countOf(int64_t count, llvm::StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

} // namespace trainc::frontend
