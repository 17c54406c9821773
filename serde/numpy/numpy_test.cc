#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/memory.h"

namespace strida::test {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;

absl::StatusOr<TensorFile> OpenNpy(std::string_view header,
                                   std::string_view data = "abcd") {
  return OpenBytes(absl::StrCat("\x93NUMPY", internal::LittleEndian(1, 2),
                                internal::LittleEndian(header.size(), 2),
                                header, data));
}

TEST(NpyTest, WritesNumPysBytes) {
  for (const char* name : {"v1.npy", "v3_fortran.npy"}) {
    EXPECT_THAT(Rewrite(*OpenTensorFile(FixturePath(name)), "x.npy"),
                IsOkAndHolds(FixtureBytes("v1.npy")));
  }
}

TEST(NpyTest, ReadsOtherWritersHeaders) {
  for (const char* header : {
           "{'descr': '<u1', 'fortran_order': False, 'shape': (2,2,), }  \n",
           R"({"shape":(2L, 2L),"fortran_order":False,"descr":"u1"})",
           " { 'descr' : '=u1' , 'shape' : ( 2 , 2 ) , 'fortran_order' : False "
           "}\r\n",
       }) {
    EXPECT_THAT(Dump(OpenNpy(header)),
                IsOkAndHolds(ElementsAre("\tu8[2,2]\t61626364")))
        << header;
  }
}

TEST(NpyTest, RefusesBadHeaders) {
  const auto with_shape = [](std::string_view shape) {
    return OpenNpy(absl::StrCat(
        "{'descr':'<i2','fortran_order':False,'shape':", shape, "}"));
  };
  EXPECT_THAT(with_shape("(3,)"),
              FailsWith("i16[3] takes 6 bytes, but the data has 4"));
  EXPECT_THAT(with_shape("(-1,)"), FailsWith("negative"));
  EXPECT_THAT(with_shape("(4294967296,4294967296)"),
              FailsWith("[4294967296,4294967296]"));
  EXPECT_THAT(with_shape("(99999999999999999999,)"),
              FailsWith("a 64-bit integer"));
  EXPECT_THAT(with_shape("(2,),'x':1"), FailsWith("unknown key 'x'"));
  EXPECT_THAT(OpenNpy("{'descr':'<i2'}"),
              FailsWith("needs descr, fortran_order and shape"));
  EXPECT_THAT(with_shape("(1,)")->skipped(),
              ElementsAre(testing::FieldsAre("(end)", "2 bytes after the array",
                                             testing::SizeIs(64), false)));
  const std::string array = FixtureBytes("v1.npy");
  EXPECT_TRUE(OpenBytes(array + array)->skipped().at(0).is_tensor_data);
}

TEST(NpzTest, ListsTypesThatItCannotLoad) {
  const auto file = OpenTensorFile(FixturePath("unusual.npz"));
  ABSL_ASSERT_OK(file);
  std::vector<std::string> types;
  for (const Entry& entry : file->entries())
    types.push_back(entry.TypeString());
  EXPECT_THAT(types, ElementsAre("<V2[2]", "<V1[2]", "|O[1]", "structured[2]",
                                 "<M8[ns][1]"));
  EXPECT_THAT(file->Load("bf16", CpuDevice()),
              FailsWith("element must be given"));
  EXPECT_THAT(file->Load("objects", CpuDevice()), FailsWith("pickled"));
}

TEST(NpzTest, ReadsVoidAsTheGivenElement) {
  const auto load = [](const char* name, DType element, DType bits) {
    return OpenTensorFile(FixturePath("unusual.npz"), {.element = element})
        ->Load(name, CpuDevice())
        ->Reinterpret(bits)
        .value();
  };
  EXPECT_THAT(load("bf16", DType::kBF16, DType::kU16).ToVector<uint16_t>(),
              IsOkAndHolds(ElementsAre(0x3F80, 0xC000)));
  EXPECT_THAT(load("i4", DType::kI4, DType::kI8).ToVector<int8_t>(),
              IsOkAndHolds(ElementsAre(1, -2)));
}

TEST(NpzTest, ChecksTheCrc) {
  std::string bytes =
      Rewrite(*OpenTensorFile(FixturePath("v1.npy")), "x.npz").value();
  bytes[bytes.find("PK\1\2") - 1] ^= 1;
  EXPECT_THAT(Dump(OpenBytes(bytes)),
              FailsWith("tensor 'x': the data is damaged"));
  EXPECT_THAT(OpenBytes(bytes)->Map("x", CpuDevice()),
              FailsWith("the data is damaged"));
}

TEST(NpzTest, RefusesNamesThatNumPyConfuses) {
  const Tensor<> x = AsArray(std::vector{1.F}, -1, CpuDevice()).value();
  const std::string path = MakeFolder() + "x.npz";
  EXPECT_THAT(SaveTensors(path, {{"a.npy", x}, {"a", x}}),
              FailsWith("cannot tell 'a' from 'a.npy'"));
  ABSL_EXPECT_OK(SaveTensors(path, {{"a.npy", x}, {"b", x}}));
}

TEST(NpzTest, RefusesAShapeOfStringsThatCannotBeReadBack) {
  const Entry entry = {.kind = EntryKind::kString, .shape = {0, INT64_MAX}};
  const auto none = [](size_t) { return std::vector<std::string>(); };
  EXPECT_THAT(
      WriteTensorFile(MakeFolder() + "x.npz", {{entry}}, {.strings = none}),
      FailsWith("overflows"));
}

TEST(NpzTest, LimitsDecompression) {
  std::string bytes = FixtureBytes("deflated.npz");
  EXPECT_THAT(OpenBytes(bytes, "", {.max_decompressed_bytes = 200}),
              FailsWith("member 'zeros.npy': it decompresses to 448 bytes"));
  bytes.replace(bytes.find("PK\1\2") + 24, 4,
                internal::LittleEndian(1 << 30, 4));
  EXPECT_THAT(OpenBytes(bytes),
              FailsWith("cannot hold the 1073741824 that it claims"));
}

TEST(NpzTest, HoldsFromNoArraysToMoreThanAPlainZipDoes) {
  const Tensor<int32_t> seven = AsArray<int32_t>({7}, {}, CpuDevice()).value();
  const std::string path = MakeFolder() + "x.npz";
  for (const size_t count : {0, 66'000}) {
    std::vector<NamedTensor> tensors;
    tensors.reserve(count);
    for (size_t i = 0; i < count; ++i)
      tensors.push_back({absl::StrCat(i), seven});
    ABSL_ASSERT_OK(SaveTensors(path, tensors));
    const auto file = OpenTensorFile(path);
    ABSL_ASSERT_OK(file);
    EXPECT_EQ(file->entries().size(), count);
  }
}

}  // namespace
}  // namespace strida::test
