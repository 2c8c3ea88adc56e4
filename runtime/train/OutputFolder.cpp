#include "runtime/train/OutputFolder.h"

#include "runtime/files/AtomicFile.h"
#include "runtime/support/Error.h"

#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace fs = std::filesystem;

namespace trainc::runtime {

OutputFolder::OutputFolder(const std::string &path)
    : weights(fs::path(path) / "model.safetensors"), metrics(fs::path(path) / "metrics.jsonl") {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw InputError("cannot create the output_dir ", path, ": ", error.message());
  AtomicFile::requireWritable(weights);
  AtomicFile::requireWritable(metrics);
  if (access(metrics.c_str(), W_OK) != 0 && errno != ENOENT)
    throw InputError("cannot write ", metrics, ": ", systemError());
}

OutputFolder::~OutputFolder() {
  if (descriptor >= 0)
    close(descriptor);
}

void OutputFolder::appendLine(const std::string &line) {
  if (descriptor < 0)
    descriptor = open(metrics.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0)
    throw RunError("cannot write ", metrics, ": ", systemError());
  if (!writeAll(descriptor, std::as_bytes(std::span(line)))) {
    std::string reason = systemError();
    bool restored = ftruncate(descriptor, metricsBytes) == 0;
    throw RunError("cannot write ", metrics, ": ", reason,
                   restored ? "" : "; its last line is cut");
  }
  metricsBytes += std::ssize(line);
}

static std::string toJson(std::optional<float> number) {
  return number ? formatNumber(*number) : "null";
}

void OutputFolder::recordStep(const StepRecord &record) {
  std::string scaling;
  if (record.lossScale)
    scaling = concat(R"(, "loss_scale": )", formatNumber(double{*record.lossScale}),
                     R"(, "skipped": )", record.gradNorm ? "false" : "true");
  appendLine(concat(R"({"step": )", record.step, R"(, "loss": )", toJson(record.loss),
                    R"(, "grad_norm": )", toJson(record.gradNorm), R"(, "learning_rate": )",
                    formatNumber(record.learningRate), R"(, "step_seconds": )",
                    formatNumber(record.seconds), scaling, "}\n"));
}

void OutputFolder::recordEvaluation(int64_t step, std::optional<float> loss) {
  appendLine(concat(R"({"step": )", step, R"(, "eval_loss": )", toJson(loss), "}\n"));
}

} // namespace trainc::runtime
