#include "runtime/files/AtomicFile.h"
#include "runtime/files/TokenFile.h"
#include "test/runtime/Support.h"

#include <sys/stat.h>

namespace fs = std::filesystem;
using testing::ElementsAre;

namespace trainc::runtime {
namespace {

using Files = FolderTest;

template <typename Value>
std::vector<Value> valuesOf(const StoredArray &array) {
  std::vector<Value> values(array.size);
  array.read(0, std::span(values));
  return values;
}

template <typename Value, typename Stored>
std::vector<Value> decode(StoredType type, const std::vector<Stored> &stored) {
  return valuesOf<Value>({type, std::as_bytes(std::span(stored)).data(), std::ssize(stored)});
}

std::string safetensors(const std::string &header, size_t dataBytes) {
  return bytesOf<uint64_t>({header.size()}) + header + std::string(dataBytes, '\0');
}

std::string npy(const std::string &type, const std::string &shape, const std::string &data) {
  std::string header =
      concat("{'descr': '", type, "', 'fortran_order': False, 'shape': ", shape, ", }\n");
  return concat("\x93NUMPY\1", '\0', bytesOf<uint16_t>({uint16_t(header.size())}), header, data);
}

std::string llmc(uint32_t magic, uint32_t count, const std::string &data) {
  std::vector<uint32_t> header = {magic, 1, count};
  header.resize(256);
  return bytesOf(header) + data;
}

TEST(StoredArray, DecodesEveryFloatType) {
  using enum StoredType;
  EXPECT_THAT((decode<float, uint16_t>(F16, {0x3c00, 0xc100, 0x7bff, 1, 0xfc00, 0x7e00})),
              ElementsAre(1, -2.5, 65504, 0x1p-24, -INFINITY, testing::IsNan()));
  EXPECT_THAT((decode<float, uint16_t>(BF16, {0x3f80, 0xc020})), ElementsAre(1, -2.5));
  EXPECT_THAT((decode<float, uint8_t>(F8E4M3, {0x38, 0xfe, 1, 0x7f})),
              ElementsAre(1, -448, 0x1p-9, testing::IsNan()));
  EXPECT_THAT((decode<float, uint8_t>(F8E5M2, {0x3c, 0x7b})), ElementsAre(1, 57344));
  EXPECT_THAT((decode<float, double>(F64, {0.1})), ElementsAre(0.1F));
}

TEST(StoredArray, KeepsTheSignOfIntegers) {
  using enum StoredType;
  EXPECT_THAT((decode<int64_t, int8_t>(I8, {-100})), ElementsAre(-100));
  EXPECT_THAT((decode<int64_t, int16_t>(I16, {-100})), ElementsAre(-100));
  EXPECT_THAT((decode<int64_t, uint16_t>(U16, {65535})), ElementsAre(65535));
  EXPECT_THAT((decode<int64_t, uint32_t>(U32, {4000000000})), ElementsAre(4000000000));
  // It must not wrap around to the ignored target.
  EXPECT_THAT((decode<int64_t, uint64_t>(U64, {UINT64_MAX - 99})), ElementsAre(INT64_MAX));
}

TEST_F(Files, SafetensorsReadBack) {
  SafetensorsFile file(writeTensors("a", {{"odd", StoredType::U8, {3}, "abc"},
                                          {"scalar", StoredType::F32, {}, bytesOf<float>({1.5})},
                                          {"empty", StoredType::F32, {0, 2}, ""}}));
  EXPECT_THAT(file.names(), ElementsAre("empty", "odd", "scalar"));
  EXPECT_THAT(valuesOf<float>(file.find("scalar")->elements), ElementsAre(1.5));
  EXPECT_THAT(file.find("empty")->shape, ElementsAre(0, 2));
}

TEST_F(Files, DamagedSafetensorsAreRefused) {
  auto errorFor = [&](const std::string &contents) {
    return errorOf([&] { SafetensorsFile file(writeFile("bad", contents)); });
  };
  auto tensor = [&](const std::string &type, const std::string &shape, const std::string &offsets) {
    return errorFor(safetensors(concat(R"({"x":{"dtype":")", type, R"(","shape":)", shape,
                                       R"(,"data_offsets":)", offsets, "}}"),
                                8));
  };
  EXPECT_EQ(tensor("F32", "[2]", "[0,8]"), "(no error)");
  EXPECT_THAT(tensor("F32", "[3]", "[0,12]"), mentions("'x'", "cut short"));
  EXPECT_THAT(tensor("F32", "[3]", "[0,8]"), mentions("8 bytes", "F32[3]"));
  EXPECT_THAT(tensor("F32", "[4611686018427387906]", "[0,8]"), mentions("does not fit"));
  EXPECT_THAT(tensor("F32", "[-2]", "[8,0]"), mentions("valid"));
  EXPECT_THAT(tensor("C64", "[1]", "[0,8]"), mentions("C64"));
  EXPECT_THAT(errorFor(safetensors(R"({"x":3})", 0)), mentions("valid"));
  EXPECT_THAT(errorFor(safetensors("{x", 0)), mentions("JSON"));
  EXPECT_THAT(errorFor(bytesOf<uint64_t>({UINT64_MAX}) + "{}"), mentions("cut short"));
  EXPECT_THAT(errorFor(""), mentions("not a safetensors file"));
}

TEST_F(Files, EveryTokenFormatGivesItsIds) {
  auto idsOf = [&](const std::string &name, const std::string &contents) {
    return valuesOf<int64_t>(TokenFile(writeFile(name, contents)).tokens());
  };
  std::string narrow = bytesOf<uint16_t>({7, 50256});
  std::string wide = bytesOf<uint32_t>({7, 128000});
  EXPECT_THAT(idsOf("a.txt", "a\xff"), ElementsAre(97, 255));
  EXPECT_THAT(idsOf("a.BIN", narrow), ElementsAre(7, 50256));
  EXPECT_THAT(idsOf("a.bin", llmc(20240520, 2, narrow)), ElementsAre(7, 50256));
  EXPECT_THAT(idsOf("a.bin", llmc(20240801, 2, wide)), ElementsAre(7, 128000));
  EXPECT_THAT(idsOf("a.npy", npy("<u2", "(2,)", narrow)), ElementsAre(7, 50256));
  EXPECT_THAT(idsOf("a.npy", npy("<i4", "(2,)", wide)), ElementsAre(7, 128000));
  EXPECT_THAT(idsOf("a.npy", npy("|u1", "(2,)", "ab")), ElementsAre(97, 98));
}

TEST_F(Files, DoubtfulTokenFilesAreNotMisread) {
  auto errorFor = [&](const std::string &name, const std::string &contents) {
    return errorOf([&] { TokenFile file(writeFile(name, contents)); });
  };
  EXPECT_THAT(errorFor("a.bin", "abc"), mentions("odd number"));
  EXPECT_THAT(errorFor("a.bin", llmc(20240520, 3, "abcd")), mentions("3 tokens", "cut short"));
  EXPECT_THAT(errorFor("a.bin", llmc(20240520, 0, "").substr(0, 100)), mentions("cut short"));
  EXPECT_THAT(errorFor("a.npy", npy("<f4", "(1,)", "abcd")), mentions("<f4"));
  EXPECT_THAT(errorFor("a.npy", npy(">u2", "(2,)", "abcd")), mentions("little-endian"));
  EXPECT_THAT(errorFor("a.npy", npy("<u2", "(2, 2)", "abcdefgh")), mentions("(2, 2)", "one axis"));
  EXPECT_THAT(errorFor("a.npy", npy("<u2", "(9,)", "abcd")), mentions("cut short"));
  EXPECT_THAT(errorFor("a.npy", npy("<u2", "(9,)", "").substr(0, 30)), mentions("cut short"));
  EXPECT_THAT(errorFor("a.npy", "no header here"), mentions("not a NumPy array"));
  std::string wide = writeFile("wide.bin", bytesOf(std::vector<uint32_t>(100, 70000)));
  EXPECT_THAT(messagesOf([&] { TokenFile file(wide); }), mentions("16-bit", ".npy"));
}

TEST_F(Files, AFileThatShrinksWhileMappedEndsTheRunWithAMessage) {
  MappedFile file(writeFile("shrinks", "abc"));
  fs::resize_file(file.path(), 0);
  EXPECT_EXIT(exit(runCommand([&] { return file.text()[0]; })),
              testing::ExitedWithCode(exitFailure), "cut short");
}

TEST_F(Files, AnUncommittedFileLeavesTheOldOne) {
  std::string path = writeFile("kept", "old");
  AtomicFile(path).write("new");
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  AtomicFile::replace(path, "new");
  EXPECT_EQ(contentsOf(path), "new");
}

TEST_F(Files, OnlyRegularFilesAreReplaced) {
  fs::create_symlink(writeFile("target", "old"), pathOf("link"));
  AtomicFile::replace(pathOf("link"), "new");
  EXPECT_TRUE(fs::is_symlink(pathOf("link")));
  EXPECT_EQ(contentsOf(pathOf("target")), "new");

  ASSERT_EQ(mkfifo(pathOf("pipe").c_str(), 0600), 0);
  EXPECT_THAT(errorOf([&] { AtomicFile::replace(pathOf("pipe"), ""); }), mentions("not a regular"));
  EXPECT_THAT(errorOf([&] { AtomicFile::replace(pathOf("no/file"), ""); }), mentions("no/file"));
}

} // namespace
} // namespace trainc::runtime
