#include "runtime/data/Preview.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Text.h"
#include "runtime/tokenizer/Utf8.h"

#include <algorithm>
#include <iomanip>

namespace trainc::runtime {

Preview::Preview(const Dataset &data, const Tokenizer *tokenizer)
    : data(data), tokenizer(tokenizer) {}

std::vector<int64_t> Preview::sequenceOf(std::string_view name, int64_t example) const {
  std::span inputs = data.inputs();
  auto input = std::ranges::find(inputs, name, &Input::name);
  if (input == inputs.end() || input->train.type == ElementType::F32 ||
      !std::ranges::equal(exampleShape(*input), std::array{data.tokensPerExample()}))
    return {};
  std::span values = data.readIntegers(input - inputs.begin(), example);
  return {values.begin(), values.end()};
}

std::vector<int64_t> Preview::targetsOf(int64_t example) const {
  if (std::vector<int64_t> targets = sequenceOf("targets", example); !targets.empty())
    return targets;
  std::vector<int64_t> labels = sequenceOf("labels", example);
  if (!labels.empty()) {
    labels.erase(labels.begin());
    labels.push_back(ignoredLabel);
  }
  return labels;
}

std::vector<std::string> Preview::numbersOf(size_t input, int64_t example) const {
  const Input &model = data.inputs()[input];
  std::vector<std::string> numbers;
  if (model.train.type != ElementType::F32) {
    for (int64_t value : data.readIntegers(input, example))
      numbers.push_back(std::to_string(value));
    return numbers;
  }
  std::vector<float> values(elementCount(exampleShape(model)));
  data.read(input, example, std::as_writable_bytes(std::span(values)));
  for (float value : values)
    numbers.push_back(std::isfinite(value) ? formatNumber(value) : "null");
  return numbers;
}

static std::string nest(std::span<const std::string> numbers, std::span<const int64_t> shape) {
  if (shape.empty())
    return numbers.front();
  std::string list = "[";
  int64_t stride = elementCount(shape.subspan(1));
  for (int64_t i = 0; i < shape.front(); ++i)
    list.append(i == 0 ? "" : ", ") += nest(numbers.subspan(i * stride, stride), shape.subspan(1));
  return list + ']';
}

std::string Preview::asJson(int64_t example) const {
  std::span inputs = data.inputs();
  TextList fields;
  for (size_t i = 0; i < inputs.size(); ++i)
    fields.push_back(concat(std::quoted(inputs[i].name), ": ",
                            nest(numbersOf(i, example), exampleShape(inputs[i]))));
  if (std::ranges::count(inputs, "targets", &Input::name) == 0)
    if (std::vector<int64_t> targets = targetsOf(example); !targets.empty())
      fields.push_back(concat(R"("targets": [)", join(targets), ']'));
  return concat('{', join(fields), "}\n");
}

/// Keeps a text on one line, and bytes that are no text off the terminal.
static std::string escape(std::string_view text) {
  constexpr std::string_view named = "\n\r\t\\";
  constexpr std::string_view letters = "nrt\\";
  std::string escaped;
  while (!text.empty()) {
    auto byte = static_cast<unsigned char>(text.front());
    std::string_view character = firstCharacter(text);
    character = character.substr(0, validUtf8Length(character));
    if (size_t index = named.find(text.front()); index != named.npos)
      escaped += {'\\', letters[index]};
    else if (character.empty() || byte < ' ' || byte == 0x7F)
      escaped += concat("\\x", std::hex, std::setfill('0'), std::setw(2), int{byte});
    else
      escaped += character;
    text.remove_prefix(std::max<size_t>(character.size(), 1));
  }
  return escaped;
}

std::string Preview::spell(std::span<const int64_t> ids, std::span<const int64_t> targets) const {
  std::string text;
  bool isMarked = false;
  // A window's last target is the next window's first token.
  for (size_t i = 0; i <= ids.size(); ++i) {
    int64_t target = i > 0 && !targets.empty() ? targets[i - 1] : ignoredLabel;
    bool isTarget = target != ignoredLabel;
    if (i == ids.size() && !isTarget)
      break;
    text += isMarked && !isTarget ? closeMark : "";
    text += tokenizer || i == 0 ? "" : " ";
    text += !isMarked && isTarget ? openMark : "";
    isMarked = isTarget;
    auto word = [&](int64_t id) { return tokenizer ? tokenizer->decode(id) : std::to_string(id); };
    text += word(i < ids.size() ? ids[i] : target);
    if (isTarget && i < ids.size() && target != ids[i])
      text += "→" + word(target);
  }
  return escape(text.append(isMarked ? closeMark : ""));
}

std::string Preview::asText(int64_t example) const {
  std::string text = concat("example ", example);
  std::vector<int64_t> ids = sequenceOf("input_ids", example);
  std::vector<int64_t> targets = targetsOf(example);
  if (ids.empty() || targets.empty()) {
    text += '\n';
    for (size_t i = 0; i < data.inputs().size(); ++i) {
      const Input &input = data.inputs()[i];
      bool isSpelled = input.name == "input_ids" && !ids.empty();
      text += concat("  ", input.name, ' ', formatShape(exampleShape(input)), ": ",
                     isSpelled ? spell(ids, {}) : abbreviate(numbersOf(i, example)), '\n');
    }
    return text;
  }

  text += ": " + countOf(std::ssize(targets) - std::ranges::count(targets, ignoredLabel), "target");
  const RecordExamples *records = data.records();
  if (!records)
    return concat(text, "\n  ", spell(ids, targets), '\n');
  std::string lines;
  int64_t start = 0;
  for (const Record &record : records->recordsOf(example)) {
    int64_t kept = records->keptOf(record);
    lines += concat(
        "  line ", record.line, ": ",
        spell(std::span(ids).subspan(start, kept), std::span(targets).subspan(start, kept)),
        kept < record.length ? concat(" (", record.length - kept, " more cut off)") : "", '\n');
    start += kept;
  }
  return concat(text, " among ", countOf(start, "token"), ", and ", std::ssize(ids) - start,
                " of padding\n", lines);
}

} // namespace trainc::runtime
