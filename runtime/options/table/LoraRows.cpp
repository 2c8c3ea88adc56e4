#include "runtime/options/table/Table.h"

namespace trainc::runtime {

using enum OptionType;

// clang-format off
void addLoraRows(Table &table) {
  table.group("LoRA", {
    Row("use_peft", Bool, "false", "Freezes the model, and trains adapters of low rank.")
        .changesProgram(),
    Row("lora_r", Integer, "16", "The rank of each adapter.")
        .atLeast(1).atMost(65536).changesProgram(),
    Row("lora_alpha", Number, "32", "An adapter's result is scaled by lora_alpha / lora_r.")
        .changesProgram(),
    Row("lora_dropout", Number, "0.05", "The dropout of an adapter's input.")
        .below(1).changesProgram(),
    Row("lora_target_modules", List, "",
        "The layers to adapt: ends of module paths, regular expressions, or all-linear. By default "
        "the query and value projections.").changesProgram(),
  });
}
// clang-format on

} // namespace trainc::runtime
