#include "runtime/data/Dataset.h"

#include "runtime/files/Safetensors.h"
#include "runtime/files/TokenFile.h"
#include "runtime/program/Slots.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace trainc::runtime {

void requireDataFile(const std::string &path) {
  requireReadableFile(path);
  // These would pass for text, and train on their syntax.
  std::string extension = extensionOf(path);
  for (std::string_view other :
       {".jsonl", ".json", ".csv", ".tsv", ".parquet", ".arrow", ".npz", ".pt", ".pth", ".pkl",
        ".h5", ".zip", ".gz", ".bz2", ".xz", ".zst", ".tar"})
    if (extension == other)
      throw InputError(path, ": ", extension, " data is not available in this version; give ",
                       ".safetensors, .bin or .npy, or name it .txt to train on its bytes");
}

std::string describeViolation(const IndexRange &range) {
  return concat("outside [0, ", range.limit, ")",
                range.ignored ? concat(" and not the ignored ", *range.ignored) : "",
                ", which the op at ", range.location, " needs");
}

Dataset::Dataset(const std::string &path, std::span<const Input> inputs) : modelInputs(inputs) {
  requireDataFile(path);
  if (inputs.empty())
    throw InputError("the model takes no inputs, so ", path, " cannot feed it");
  isTokenStream = extensionOf(path) != ".safetensors";
  if (isTokenStream)
    cutWindows(path);
  else
    matchTensors(path);
}

void Dataset::matchTensors(const std::string &path) {
  auto tensors = std::make_shared<SafetensorsFile>(path);
  file = tensors;
  std::vector<std::string> unused = tensors->names();
  for (const Input &input : modelInputs) {
    const StoredTensor *tensor = tensors->find(input.name);
    if (!tensor)
      throw InputError(path, " has no tensor for the model's input '", input.name, "'; it holds ",
                       tensors->names().empty() ? "nothing" : abbreviate(tensors->names()),
                       suggest(input.name, unused));
    std::erase(unused, input.name);

    std::string subject = concat(path, ": tensor '", input.name, "'");
    std::span shape = exampleShape(input);
    if (tensor->shape.empty() || !std::ranges::equal(std::span(tensor->shape).subspan(1), shape))
      throw InputError(subject, " has the shape ", formatShape(tensor->shape),
                       ", but the model takes [examples", shape.empty() ? "" : ", ", join(shape),
                       "]");
    if (isFloat(tensor->elements.type) && input.train.type != ElementType::F32)
      throw InputError(subject, " holds ", nameOf(tensor->elements.type),
                       ", but the model takes integers");
    if (!columns.empty() && tensor->shape.front() != examples)
      throw InputError(subject, " has ", countOf(tensor->shape.front(), "example"), ", but '",
                       modelInputs.front().name, "' has ", examples);
    examples = tensor->shape.front();
    columns.push_back({.values = tensor->elements});
  }
  if (examples == 0)
    throw InputError(path, " holds no examples");
  if (!unused.empty())
    note(path, ": the model has no input for ", abbreviate(unused));
}

static std::optional<Dataset::Column> tokenColumn(std::string_view name,
                                                  const StoredArray &tokens) {
  using Kind = Dataset::Column::Kind;
  if (name == "input_ids" || name == "labels")
    return {{Kind::Stored, tokens, 0}};
  if (name == "targets")
    return {{Kind::Stored, tokens, 1}};
  if (name == "attention_mask")
    return {{Kind::Ones, {}, 0}};
  if (name == "position_ids")
    return {{Kind::Positions, {}, 0}};
  return std::nullopt;
}

void Dataset::cutWindows(const std::string &path) {
  auto tokenFile = std::make_shared<TokenFile>(path);
  file = tokenFile;
  const StoredArray &tokens = tokenFile->tokens();
  const Input &first = modelInputs.front();
  int64_t lookahead = 0;
  for (const Input &input : modelInputs) {
    std::optional<Column> column = tokenColumn(input.name, tokens);
    if (!column)
      throw InputError(path,
                       " is read as tokens, which fill the inputs input_ids, targets, labels, ",
                       "attention_mask and position_ids, but the model takes '", input.name,
                       "'; rename the input, or give a .safetensors file");
    std::span shape = exampleShape(input);
    if (shape.size() != 1 || shape[0] == 0 || shape[0] != exampleShape(first)[0])
      throw InputError(path,
                       " is read as tokens, so all inputs must have one shape [batch, length], ",
                       "but '", input.name, "' has ", formatShape(input.train.shape));
    lookahead = std::max(lookahead, column->start);
    columns.push_back(*column);
  }
  int64_t length = exampleShape(first)[0];
  examples = (tokens.size - lookahead) / length;
  if (examples <= 0)
    throw InputError(path, " has ", countOf(tokens.size, "token"), ", but one window of length ",
                     length, " needs ", length + lookahead);
}

int64_t Dataset::tokensPerExample() const {
  auto ids = std::ranges::find(modelInputs, "input_ids", &Input::name);
  return ids == modelInputs.end() ? 0 : elementCount(exampleShape(*ids));
}

void Dataset::check(size_t input, int64_t example, std::span<const int64_t> values) const {
  const Input &model = modelInputs[input];
  auto refuse = [&](const int64_t &value, const std::string &reason) {
    int64_t position = &value - values.data();
    std::string token;
    if (isTokenStream && columns[input].kind == Column::Kind::Stored)
      token = concat("; token ", columns[input].start + example * std::ssize(values) + position);
    throw InputError(path(), ": '", model.name, "' holds ", value, " in example ", example,
                     " (position ", position, token, ", counted from 0): ", reason);
  };
  for (const IndexRange &range : model.ranges)
    for (const int64_t &value : values)
      if ((value < 0 || value >= range.limit) && value != range.ignored)
        refuse(value, describeViolation(range));
  if (model.train.type == ElementType::I32)
    for (const int64_t &value : values)
      if (!std::in_range<int32_t>(value))
        refuse(value, "too large for the input's type, i32");
}

std::span<const int64_t> Dataset::readIntegers(size_t input, int64_t example) const {
  const Column &column = columns[input];
  integers.resize(elementCount(exampleShape(modelInputs[input])));
  if (column.kind == Column::Kind::Stored)
    column.values.read(column.start + example * std::ssize(integers), std::span(integers));
  else if (column.kind == Column::Kind::Ones)
    std::ranges::fill(integers, 1);
  else
    std::iota(integers.begin(), integers.end(), 0);
  check(input, example, integers);
  return integers;
}

template <typename T>
static void store(std::span<const int64_t> values, std::span<std::byte> row) {
  for (size_t i = 0; i < values.size(); ++i) {
    auto value = static_cast<T>(values[i]);
    std::memcpy(&row[i * sizeof value], &value, sizeof value);
  }
}

void Dataset::read(size_t input, int64_t example, std::span<std::byte> row) const {
  const Column &column = columns[input];
  switch (modelInputs[input].train.type) {
  case ElementType::Bool:
    return store<bool>(readIntegers(input, example), row);
  case ElementType::I32:
    return store<int32_t>(readIntegers(input, example), row);
  case ElementType::I64:
    return store<int64_t>(readIntegers(input, example), row);
  case ElementType::BF16:
  case ElementType::F16:
  case ElementType::E4M3:
  case ElementType::E5M2:
    throw std::logic_error("an input holds 16-bit floats");
  case ElementType::F32:
    if (!isFloat(column.values.type))
      return store<float>(readIntegers(input, example), row);
    std::span values(reinterpret_cast<float *>(row.data()), row.size() / sizeof(float));
    return column.values.read(example * std::ssize(values), values);
  }
}

static bool holdsTarget(const Input &input, std::span<const int64_t> values) {
  return std::ranges::any_of(input.ranges, [&](const IndexRange &range) {
    return range.ignored && std::ranges::count(values, *range.ignored) < std::ssize(values);
  });
}

void Dataset::scan(int64_t budget) const {
  constexpr int64_t valuesBetweenReleases = 1 << 20;
  std::vector<size_t> scanned;
  std::vector<std::string> targetNames;
  for (size_t i = 0; i < modelInputs.size(); ++i) {
    const Input &input = modelInputs[i];
    if (input.train.type != ElementType::F32)
      scanned.push_back(i);
    if (std::ranges::any_of(input.ranges,
                            [](const auto &range) { return range.ignored.has_value(); }))
      targetNames.push_back(input.name);
  }

  bool lacksTarget = !targetNames.empty();
  int64_t sinceRelease = 0;
  for (int64_t example = 0; example < examples && !scanned.empty(); ++example) {
    if (budget <= 0 && !lacksTarget)
      break;
    for (size_t input : scanned) {
      std::span values = readIntegers(input, example);
      lacksTarget = lacksTarget && !holdsTarget(modelInputs[input], values);
      budget -= std::ssize(values);
      sinceRelease += std::ssize(values);
    }
    if (sinceRelease >= valuesBetweenReleases) {
      file->releasePages();
      sinceRelease = 0;
    }
  }
  file->releasePages();
  if (lacksTarget) {
    auto first = std::ranges::find(modelInputs, targetNames.front(), &Input::name);
    throw InputError(path(), " has no targets: every value of ", join(targetNames),
                     " is ignored in all ", countOf(examples, "example"), " of length ",
                     elementCount(exampleShape(*first)),
                     "; were they cut off by that length limit?");
  }
}

} // namespace trainc::runtime
