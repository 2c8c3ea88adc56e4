// The names of a program for `trainc sample`, whose other entry points are `init` and `refresh`.
#pragma once

#include <string_view>

namespace trainc::runtime {

namespace control {
/// An i64, set before `logits`: the token of the first example whose successor is asked for.
inline constexpr std::string_view position = "position";
/// Left by `logits`: an f32 for each token of the vocabulary.
inline constexpr std::string_view logits = "logits";
} // namespace control

namespace entry {
inline constexpr std::string_view logits = "logits";
} // namespace entry

} // namespace trainc::runtime
