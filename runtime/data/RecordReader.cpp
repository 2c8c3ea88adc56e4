#include "runtime/data/RecordReader.h"

#include "runtime/support/Json.h"

namespace trainc::runtime {

/// One record on its way into a chunk.
class RecordReader::Line {
public:
  Line(RecordReader &reader, std::string_view text, TokenChunk &chunk)
      : reader(reader), chunk(chunk), fields(parse(text)) {}

  void append(int64_t line) {
    readTokens();
    if (ids.empty()) {
      ++chunk.counts.empty;
      return;
    }
    chunk.records.push_back({std::ssize(chunk.values), line, std::ssize(ids),
                             static_cast<int32_t>(promptLength), !labels.empty()});
    for (const TokenIds *values : {&ids, &labels})
      chunk.values.insert(chunk.values.end(), values->begin(), values->end());
  }

private:
  static json parse(std::string_view text) {
    try {
      json record = json::parse(text);
      if (!record.is_object())
        throw InputError("a record must be a JSON object, not ", kindOf(record));
      return record;
    } catch (const json::exception &error) {
      // The library's own place is always its line 1.
      std::string reason = describe(error);
      if (size_t column = reason.find("column"); column != std::string::npos)
        reason.erase(0, column);
      throw InputError("each line must be one whole JSON object: ", reason);
    }
  }

  static std::string kindOf(const json &value) {
    if (value.is_null())
      return "null";
    return concat(value.is_structured() ? "an " : "a ", value.type_name());
  }

  bool has(const std::string &key) const { return !member(fields, key).is_null(); }

  void readTokens() {
    const std::optional<std::string> &chosen = reader.settings.textField;
    std::string textField = chosen.value_or("text");
    if (chosen && has(textField))
      return readText(textField);
    if (has("input_ids"))
      return readIds();
    if (has("prompt") && has("completion"))
      return readCompletion();
    if (has(textField))
      return readText(textField);
    if (has("messages"))
      refuseChat("messages");
    refuseFields(textField);
  }

  [[noreturn]] void refuseChat(std::string_view key) const {
    throw InputError("'", key, "' holds a chat, and only Python can apply a chat template; ",
                     "convert the file with:\n",
                     chatConversion(reader.path, reader.settings.origin));
  }

  [[noreturn]] void refuseFields(const std::string &textField) const {
    std::vector<std::string> names;
    for (const auto &[name, value] : fields.items())
      names.push_back(concat('\'', name, value.is_null() ? "' (null)" : "'"));
    throw InputError("a record needs '", textField, "', or 'prompt' and 'completion', or ",
                     "'input_ids', but this one has ",
                     names.empty() ? "nothing" : abbreviate(names),
                     "; --dataset_text_field names the field with the text");
  }

  const std::string &textOf(const std::string &key) const {
    const json &value = member(fields, key);
    if (value.is_array() && !value.empty() && value.front().contains("role"))
      refuseChat(key);
    if (!value.is_string())
      throw InputError("'", key, "' must be a string, not ", kindOf(value));
    return value.get_ref<const std::string &>();
  }

  TokenIds encode(std::string_view text) {
    TokenIds tokens = reader.model.get().tokenizer.prefix;
    reader.encoder().encode(text, tokens);
    return tokens;
  }

  void endText() {
    const TextModel &model = reader.model.get();
    ids.insert(ids.end(), model.tokenizer.suffix.begin(), model.tokenizer.suffix.end());
    if (model.endToken)
      ids.push_back(*model.endToken);
    ++chunk.counts.tokenised;
  }

  void readText(const std::string &key) {
    ids = encode(textOf(key));
    endText();
    ++chunk.counts.fromTextField;
  }

  /// The two are tokenised as one text. A token that spans the joint belongs to the completion.
  void readCompletion() {
    const std::string &prompt = textOf("prompt");
    ids = encode(prompt + textOf("completion"));
    TokenIds alone = encode(prompt);
    promptLength = std::ranges::mismatch(ids, alone).in1 - ids.begin();
    endText();
  }

  /// A list of whole numbers from 0 to `most`, with `ignoredLabel` too among labels.
  TokenIds numbersOf(const std::string &key, TokenId most = INT32_MAX) const {
    const json &list = member(fields, key);
    if (!list.is_array())
      throw InputError("'", key, "' must be a list of integers, not ", kindOf(list));
    TokenIds numbers;
    for (const json &item : list) {
      bool fits = item.is_number_unsigned() && item.get<uint64_t>() <= static_cast<uint64_t>(most);
      if (!fits && !(key == "labels" && item == ignoredLabel))
        throw InputError("'", key, "' holds ", item.is_number() ? item.dump() : kindOf(item),
                         " at position ", numbers.size(), ", but takes ",
                         most == 1 ? "0 and 1" : "token ids", key == "labels" ? " and -100" : "");
      numbers.push_back(item);
    }
    if (key != "input_ids" && numbers.size() != ids.size())
      throw InputError("'", key, "' has ", countOf(std::ssize(numbers), "value"),
                       ", but 'input_ids' has ", ids.size());
    return numbers;
  }

  void readIds() {
    ids = numbersOf("input_ids");
    labels = has("labels") ? numbersOf("labels") : ids;
    // TRL's ways to say which tokens are predicted.
    for (const char *key : {"completion_mask", "assistant_masks"}) {
      TokenIds mask = has(key) ? numbersOf(key, 1) : TokenIds();
      for (size_t i = 0; i < mask.size(); ++i)
        labels[i] = mask[i] ? labels[i] : ignoredLabel;
    }
    if (has("attention_mask"))
      removePadding(numbersOf("attention_mask", 1));
    if (labels == ids)
      labels.clear();
    while (promptLength < std::ssize(labels) &&
           (promptLength == 0 || labels[promptLength] == ignoredLabel))
      ++promptLength;
  }

  void removePadding(const TokenIds &mask) {
    size_t kept = 0;
    for (size_t i = 0; i < mask.size(); ++i) {
      ids[kept] = ids[i];
      labels[kept] = labels[i];
      kept += mask[i];
    }
    ids.resize(kept);
    labels.resize(kept);
  }

  RecordReader &reader;
  TokenChunk &chunk;
  json fields;
  TokenIds ids;
  TokenIds labels;
  int64_t promptLength = 0;
};

Encoder &RecordReader::encoder() {
  if (!startedEncoder)
    startedEncoder.emplace(model.get().tokenizer);
  return *startedEncoder;
}

TokenChunk RecordReader::read(std::string_view lines, int64_t firstLine) {
  TokenChunk chunk;
  for (int64_t number = firstLine; !lines.empty(); ++number) {
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    try {
      if (!trim(line).empty())
        Line(*this, line, chunk).append(number);
    } catch (const InputError &error) {
      throw InputError(path, ':', number, ": ", error.what());
    }
  }
  return chunk;
}

} // namespace trainc::runtime
