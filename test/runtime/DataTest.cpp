#include "runtime/data/Dataset.h"
#include "runtime/data/Permutation.h"
#include "runtime/data/Sampler.h"
#include "runtime/program/Slots.h"
#include "test/runtime/Support.h"

#include <set>

using testing::ElementsAre;

namespace trainc::runtime {
namespace {

using Data = FolderTest;

Input inputOf(const std::string &name, int64_t length, std::vector<IndexRange> ranges = {},
              ElementType type = ElementType::I32) {
  Slot slot{type, {2, length}, 0};
  return {name, slot, slot, std::move(ranges)};
}

std::vector<Input> languageModel(int64_t length, int64_t vocabulary) {
  return {inputOf("input_ids", length, {{vocabulary, std::nullopt, "m.tc:3:1"}}),
          inputOf("targets", length, {{vocabulary, -100, "m.tc:4:1"}})};
}

template <typename T = int32_t>
std::vector<T> rowOf(const Dataset &data, size_t input, int64_t example) {
  std::vector<T> row(elementCount(exampleShape(data.inputs()[input])));
  data.read(input, example, std::as_writable_bytes(std::span(row)));
  return row;
}

std::string scanErrorOf(const std::string &path, const std::vector<Input> &inputs) {
  return errorOf([&] { Dataset(path, inputs).scan(); });
}

TEST_F(Data, TokensFillInputsByName) {
  std::vector inputs = {inputOf("targets", 3), inputOf("input_ids", 3), inputOf("labels", 3),
                        inputOf("attention_mask", 3, {}, ElementType::F32),
                        inputOf("position_ids", 3, {}, ElementType::I64)};
  Dataset data(writeFile("text", "abcdefghi"), inputs);
  EXPECT_EQ(data.size(), 2);
  EXPECT_THAT(rowOf(data, 0, 1), ElementsAre('e', 'f', 'g'));
  EXPECT_THAT(rowOf(data, 1, 1), ElementsAre('d', 'e', 'f'));
  EXPECT_THAT(rowOf(data, 2, 1), ElementsAre('d', 'e', 'f'));
  EXPECT_THAT(rowOf<float>(data, 3, 1), ElementsAre(1, 1, 1));
  EXPECT_THAT(rowOf<int64_t>(data, 4, 1), ElementsAre(0, 1, 2));
  // Without targets, no token is needed after the last window.
  EXPECT_EQ(Dataset(pathOf("text"), std::span(inputs).subspan(1)).size(), 3);
}

TEST_F(Data, TokensMustSuitTheModel) {
  std::string text = writeFile("a.txt", "abcd");
  EXPECT_THAT(scanErrorOf(text, languageModel(4, 256)), mentions("4 tokens", "needs 5"));
  EXPECT_THAT(scanErrorOf(writeFile("empty.txt", ""), languageModel(4, 256)), mentions("0 tokens"));
  EXPECT_THAT(scanErrorOf(text, {inputOf("x", 2)}), mentions("'x'", "input_ids"));
  EXPECT_THAT(scanErrorOf(text, {inputOf("input_ids", 2), inputOf("targets", 1)}),
              mentions("[2, 1]"));
  EXPECT_THAT(scanErrorOf(text, languageModel(3, 100)),
              mentions("'targets' holds 100", "example 0", "token 3", "[0, 100)", "m.tc:4:1"));
  EXPECT_THAT(scanErrorOf(writeFile("a.npz", "{}"), languageModel(1, 256)), mentions("not read"));
}

TEST_F(Data, TensorsMustSuitTheModel) {
  TestTensor ids{"input_ids", StoredType::U8, {2, 2}, "\1\2\3\4"};
  auto errorWith = [&](const TestTensor &targets) {
    return scanErrorOf(writeTensors("d.safetensors", {ids, targets}), languageModel(2, 10));
  };
  auto targets = [](const std::vector<int64_t> &values) {
    return TestTensor{"targets", StoredType::I64, {2, 2}, bytesOf(values)};
  };
  EXPECT_EQ(errorWith(targets({-100, -100, -100, 9})), "(no error)");
  EXPECT_THAT(errorWith(targets({1, 2, 3, -1})), mentions("holds -1", "example 1", "-100"));
  EXPECT_THAT(errorWith(targets({1, 2, 3, int64_t{1} << 32})), mentions("4294967296"));
  EXPECT_THAT(errorWith(targets({-100, -100, -100, -100})), mentions("no targets", "length 2"));
  EXPECT_THAT(errorWith({"target", StoredType::U8, {2, 2}, "abcd"}),
              mentions("'targets'", "'target'?"));
  EXPECT_THAT(errorWith({"targets", StoredType::U8, {4}, "abcd"}),
              mentions("[4]", "[examples, 2]"));
  EXPECT_THAT(errorWith({"targets", StoredType::U8, {1, 2}, "ab"}), mentions("1 example", "has 2"));
  EXPECT_THAT(errorWith({"targets", StoredType::F16, {2, 2}, "abcdefgh"}),
              mentions("F16", "integers"));
}

TEST_F(Data, ASparseFileBeyondFourGibibytesIsMappedAndChecked) {
  constexpr int64_t length = 4;
  constexpr int64_t lastExample = (int64_t{1} << 30) + 5;
  std::string path = pathOf("huge.bin");
  std::ofstream(path, std::ios::binary).seekp(2 * length * lastExample)
      << bytesOf<uint16_t>({1, 2, 3, 4, 999});
  std::vector inputs = languageModel(length, 10);
  Dataset data(path, inputs);
  EXPECT_EQ(data.size(), lastExample + 1);
  EXPECT_NO_THROW(data.scan(1000));
  EXPECT_THAT(rowOf(data, 0, lastExample), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(errorOf([&] { rowOf(data, 1, lastExample); }), mentions("999", "token 4294967320"));
}

TEST(Permutation, VisitsEachIndexOnce) {
  for (int64_t size : {1, 2, 3, 255, 256, 257, 4099}) {
    Permutation order(size, 42, 0);
    std::set<int64_t> seen;
    for (int64_t i = 0; i < size; ++i)
      seen.insert(order(i));
    EXPECT_EQ(std::ssize(seen), size);
    EXPECT_EQ(*seen.begin(), 0);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(Permutation, FavoursNoOrder) {
  std::map<std::vector<int64_t>, int> counts;
  for (int64_t seed = 0; seed < 60; ++seed)
    for (int64_t epoch = 0; epoch < 100; ++epoch) {
      Permutation order(3, seed, epoch);
      ++counts[{order(0), order(1), order(2)}];
    }
  EXPECT_EQ(counts.size(), 6);
  for (const auto &[order, count] : counts)
    EXPECT_NEAR(count, 1000, 120);
}

GlobalBatch batchOfStep(const Sampler &sampler, int64_t step) {
  DataPosition position;
  while (--step > 0)
    sampler.take(position);
  return sampler.take(position);
}

TEST(Sampler, GoesOnFromAnyPositionAtAnotherBatchSize) {
  Sampler sampler{.examples = 11, .batchSize = 4, .dropsShortBatch = true, .seed = std::nullopt};
  DataPosition position{.epoch = 1, .example = 5};
  EXPECT_EQ(sampler.stepsBefore(position), 3);
  EXPECT_THAT(sampler.take(position).examplesOf(0), ElementsAre(5, 6, 7, 8));
  EXPECT_EQ(position.epoch, 2);
  EXPECT_EQ(position.example, 0);
}

TEST(Sampler, AStepNeverRunsIntoTheNextEpoch) {
  Sampler sampler{.examples = 11, .batchSize = 2, .accumulationSteps = 4, .seed = std::nullopt};
  EXPECT_EQ(sampler.stepsPerEpoch(), 2);
  GlobalBatch last = batchOfStep(sampler, 2);
  EXPECT_EQ(last.microBatches(), 2);
  EXPECT_THAT(last.examplesOf(0), ElementsAre(8, 9));
  EXPECT_THAT(last.examplesOf(1), ElementsAre(10));
  EXPECT_THAT(batchOfStep(sampler, 3).examplesOf(0), ElementsAre(0, 1));
  sampler.dropsShortBatch = true;
  EXPECT_EQ(batchOfStep(sampler, 2).size(), 2);
}

TEST(Sampler, TheOrderDependsOnSeedAndEpochAlone) {
  auto orderOf = [](int64_t batchSize, int64_t seed, int64_t step) {
    GlobalBatch batch = batchOfStep({12, batchSize, 12 / batchSize, false, seed}, step);
    std::vector<int64_t> order;
    for (int64_t i = 0; i < batch.microBatches(); ++i)
      std::ranges::copy(batch.examplesOf(i), std::back_inserter(order));
    return order;
  };
  EXPECT_EQ(orderOf(12, 1, 2), orderOf(3, 1, 2));
  EXPECT_NE(orderOf(12, 1, 1), orderOf(12, 1, 2));
  EXPECT_NE(orderOf(12, 2, 1), orderOf(12, 1, 2));
}

} // namespace
} // namespace trainc::runtime
