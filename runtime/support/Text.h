// Building and taking apart text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::runtime {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return std::move(stream).str();
}

template <typename Range>
std::string join(const Range &items, std::string_view separator = ", ") {
  std::ostringstream stream;
  std::string_view before;
  for (const auto &item : items) {
    stream << before << item;
    before = separator;
  }
  return std::move(stream).str();
}

/// Leaves out empty pieces.
std::vector<std::string> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// Both take the whole text or nothing, with YAML's and Python's `+1`, `1_000` and `1e3`.
std::optional<double> parseNumber(std::string_view text);
std::optional<int64_t> parseInteger(std::string_view text);

/// The shortest text that reads back as the same number.
std::string formatNumber(double number);
std::string formatNumber(float number);
std::string formatFixed(double number, int decimals);
std::string formatShape(std::span<const int64_t> shape);
/// As in `1.5 GiB`.
std::string formatBytes(int64_t bytes);
/// As in `1 step` and `3 steps`.
std::string countOf(int64_t count, std::string_view noun);
/// The first few names, and how many follow.
std::string abbreviate(std::span<const std::string> names);

/// `; did you mean 'PREFIXcandidate'?` where one is close to `word`, else nothing.
std::string suggest(std::string_view word, std::span<const std::string> candidates,
                    std::string_view prefix = "");

} // namespace trainc::runtime
