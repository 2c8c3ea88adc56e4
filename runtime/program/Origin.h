// What a binary holds of its model beside the program.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainc::runtime {

inline constexpr std::string_view configFileName = "config.json";
inline constexpr std::string_view tokenizerFileName = "tokenizer.json";

struct Origin {
  /// A Hugging Face model as its libraries would be told of it: a hub name or an absolute path.
  std::string name;
  /// The absolute paths of the starting weights. The first that holds a parameter gives it.
  std::vector<std::string> weights;
  /// The configs and the tokenizer, by their names in a model folder. The contents are not owned.
  std::map<std::string, std::string_view, std::less<>> files;

  std::optional<std::string_view> file(std::string_view fileName) const;
};

std::string serializeOrigin(const Origin &origin);
/// The files stay where they are in `bytes`, and are not touched.
Origin parseOrigin(std::string_view bytes);

} // namespace trainc::runtime
