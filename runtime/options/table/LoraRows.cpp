#include "runtime/options/table/Table.h"

namespace trainc::runtime {

using enum OptionType;

// clang-format off
void addLoraRows(Table &table) {
  table.unavailable("LoRA", {
    {"use_peft", Bool, "false"}, {"lora_r", Integer}, {"lora_alpha", Number},
    {"lora_dropout", Number}, {"lora_target_modules", List},
  });
}
// clang-format on

} // namespace trainc::runtime
