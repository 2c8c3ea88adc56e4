#include "runtime/train/Weights.h"
#include "runtime/cpu/CpuDevice.h"
#include "runtime/files/NarrowFloats.h"
#include "runtime/train/WeightSource.h"
#include "test/runtime/Support.h"

#include <bit>

using testing::ElementsAre;

namespace trainc::runtime {
namespace {

/// Tries each finite value, the midpoint above it and that midpoint's neighbours, in either sign.
void expectNearestEven(uint16_t (*encode)(float), float (*decode)(uint16_t), uint16_t infinity) {
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    float low = decode(bits);
    float gap = bits + 1 < infinity ? decode(bits + 1) - low : low - decode(bits - 1);
    float middle = low + gap / 2;
    for (uint16_t signBit : {0, 0x8000}) {
      auto rounded = [&](float magnitude) {
        return encode(signBit ? -magnitude : magnitude) ^ signBit;
      };
      ASSERT_EQ(rounded(low), bits);
      ASSERT_EQ(rounded(std::nextafter(middle, 0.0F)), bits);
      ASSERT_EQ(rounded(middle), bits + bits % 2);
      ASSERT_EQ(rounded(std::nextafter(middle, INFINITY)), bits + 1);
    }
  }
  EXPECT_EQ(encode(std::numeric_limits<float>::max()), infinity);
  EXPECT_EQ(encode(-INFINITY), infinity | 0x8000);
  for (uint32_t notANumber : {0x7f800001U, 0x7fc00000U, 0x7fffffffU, 0xffffffffU})
    EXPECT_TRUE(std::isnan(decode(encode(std::bit_cast<float>(notANumber)))));
}

TEST(NarrowFloats, F16RoundsToNearestEven) {
  EXPECT_EQ(encodeF16(1), 0x3c00);
  EXPECT_EQ(encodeF16(largestF16), 0x7bff);
  EXPECT_EQ(encodeF16(0x1p-24F), 1);
  expectNearestEven(encodeF16, decodeF16, 0x7c00);
}

TEST(NarrowFloats, BF16RoundsToNearestEven) {
  EXPECT_EQ(encodeBF16(1), 0x3f80);
  expectNearestEven(encodeBF16, decodeBF16, 0x7f80);
}

/// The parameters are `half`, three bf16, and `scaled`, three f16 with a scale.
class NarrowWeights : public FolderTest {
protected:
  static constexpr int64_t scaleOffset = 128;

  NarrowWeights() {
    manifest.cpuArch = "avx2";
    manifest.arenaBytes = 256;
    manifest.parameters = {{"half", {}, {ElementType::BF16, {3}, 0}},
                           {"scaled", {}, {ElementType::F16, {3}, 64}, true, scaleOffset}};
    manifest = parseManifest(serializeManifest(manifest));
    device = createCpuDevice(manifest, {}, 1);
  }

  /// Gives both parameters these values, and returns the scale.
  float load(const std::vector<float> &values) {
    std::string path =
        writeTensors("start.safetensors", {{"half", StoredType::F32, {3}, bytesOf(values)},
                                           {"scaled", StoredType::F32, {3}, bytesOf(values)}});
    StartingWeights(path, openWeights(path), manifest.parameters).copyTo(*device, 0);
    return device->readScalar<float>(scaleOffset);
  }

  std::vector<float> saved(const std::string &name, StoredType type) {
    saveWhole(pathOf("model.safetensors"), {manifest.parameters.begin(), manifest.parameters.end()},
              *device, singleProcess());
    SafetensorsFile file(pathOf("model.safetensors"));
    const StoredArray &elements = file.find(name)->elements;
    EXPECT_EQ(elements.type, type);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(elements.data) % byteWidth(type), 0);
    std::vector<float> values(elements.size);
    elements.read(0, std::span(values));
    return values;
  }

  Manifest manifest;
  std::unique_ptr<Device> device;
};

TEST_F(NarrowWeights, BF16IsRoundedAndSavedAsItIs) {
  load({1 + 0x1p-8F, 1 + 0x3p-8F, -3});
  EXPECT_THAT(saved("half", StoredType::BF16), ElementsAre(1, 1 + 0x1p-6F, -3));
}

TEST_F(NarrowWeights, ScaledF16UsesItsRangeAndIsSavedAsF32) {
  EXPECT_EQ(load({0x1p-30F + 0x3p-41F, 0x1p-50F, -0x3p-30F}), 0x1p-44F);
  EXPECT_THAT(saved("scaled", StoredType::F32),
              ElementsAre(0x1p-30F + 0x1p-39F, 0x1p-50F, -0x3p-30F));
}

TEST_F(NarrowWeights, TheScaleIsAlwaysANormalPowerOfTwo) {
  EXPECT_EQ(load({0, 0, 0}), 1);
  EXPECT_EQ(load({0, largestF16, 0}), 1);
  EXPECT_EQ(load({0, std::nextafter(largestF16, INFINITY), 0}), 2);
  EXPECT_EQ(load({0, 1e-40F, 0}), 0x1p-126F);
  EXPECT_EQ(load({0, INFINITY, 0}), 1);
}

} // namespace
} // namespace trainc::runtime
