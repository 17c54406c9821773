#include "strida/onnx/tensor_proto.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/sparse_proto.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::onnx {
namespace {

using ::testing::ElementsAre;

TEST(TensorProto, EveryTypeMatchesTheOnnxLibraryBothWays) {
  const Model model = Must(Model::Open("onnx/testdata/all_types.onnx"));
  std::map<std::string, TensorProto> theirs;
  for (const TensorProto& tensor : model.proto().graph().initializer()) {
    theirs[tensor.name()] = tensor;
  }
  for (int code = 1; code <= TensorProto::INT2; ++code) {
    if (code == TensorProto::STRING) continue;
    const std::string memory(
        theirs.at(absl::StrCat("bytes/", code)).raw_data());
    for (const auto& [prefix, field] :
         {std::pair("raw/", DataField::kRaw), {"typed/", DataField::kTyped}}) {
      const std::string name = absl::StrCat(prefix, code);
      SCOPED_TRACE(name);
      const Tensor<> tensor = Must(ToTensor(theirs.at(name), CpuDevice()));
      EXPECT_EQ(tensor.shape(), Shape({1, 5}));
      std::string bytes(tensor.num_bytes(), '\0');
      ABSL_ASSERT_OK(tensor.ReadBytes(
          {reinterpret_cast<std::byte*>(bytes.data()), bytes.size()}));
      EXPECT_EQ(bytes, memory);
      EXPECT_EQ(Must(ToTensorProto(tensor, name, field)).DebugString(),
                theirs.at(name).DebugString());
    }
  }
  const StringTensor strings = Must(ToStringTensor(theirs.at("raw/8")));
  EXPECT_THAT(strings.values,
              ElementsAre("", "a", "naïve", "\x1b[2J", std::string("a\0b", 3)));
  EXPECT_TRUE(Equal(Must(ToTensorProto(strings, "raw/8")), theirs.at("raw/8")));
}

// What onnx 1.24 writes.
TEST(TensorProto, SixBitFloatsArePackedOnlyInRawData) {
  const std::pair<const char*, DataField> kCases[] = {
      {R"(data_type: 27 raw_data: '\x04\x2a\xf1\x1e')", DataField::kRaw},
      {R"(data_type: 28 raw_data: '\x08\x1b\xd9\x17')", DataField::kRaw},
      {"data_type: 27 int32_data: [4, 40, 18, 60, 30]", DataField::kTyped},
      {"data_type: 28 int32_data: [8, 44, 17, 54, 23]", DataField::kTyped}};
  for (const auto& [text, field] : kCases) {
    const auto theirs =
        FromText<TensorProto>(absl::StrCat("name: 'x' dims: 5 ", text));
    const Tensor<> tensor = Must(ToTensor(theirs, CpuDevice()));
    EXPECT_THAT(AsType(tensor, DType::kF32),
                TensorEq<float>({0.5, -1, 2.5, -6, 7}));
    EXPECT_TRUE(Equal(Must(ToTensorProto(tensor, "x", field)), theirs)) << text;
  }
}

TEST(TensorProto, WritesAnyStridesScalarsAndEmptyTensors) {
  const auto matrix =
      Must(AsArray<int16_t>({1, -2, 3, 4}, {2, 2}, CpuDevice()));
  const auto scalar = Must(AsArray<float>({7}, {}, CpuDevice()));
  const auto empty = Must(Empty({0, 3}, DType::kI4, CpuDevice()));
  for (const TensorView<>& tensor :
       std::vector<TensorView<>>{matrix.Transpose(), scalar, empty}) {
    for (const DataField field : {DataField::kRaw, DataField::kTyped}) {
      EXPECT_THAT(ToTensor(Must(ToTensorProto(tensor, "", field)), CpuDevice()),
                  TensorBitsEq(tensor));
    }
  }
  EXPECT_THAT(ToTensorProto(Must(Empty(1, DType::kQI8, CpuDevice()))),
              Refused("cannot hold the dtype qi8"));
  EXPECT_THAT(ToTensorProto(TensorView<>()), Refused(""));
  EXPECT_THAT(ToTensorProto(StringTensor{{2}, {"a"}}), Refused("do not fill"));
}

TEST(TensorProto, ErrorsNameTheField) {
  const std::pair<const char*, const char*> kCases[] = {
      {"dims: 1", "data_type is missing"},
      {"data_type: 1 dims: -1", "dims: "},
      {"data_type: 1 dims: [4294967296, 4294967296]", "dims: "},
      {"data_type: 1 dims: 1000000000000 raw_data: 'abcd'",
       "raw_data has 4 bytes, but f32[1000000000000] takes 4000000000000"},
      {"data_type: 1 raw_data: 'abcde'", "raw_data has 5 bytes"},
      {"data_type: 1 dims: 0 float_data: 1", "float_data has 1 entries"},
      {"data_type: 14 float_data: 1", "but c64[] takes 2"},
      {"data_type: 22 dims: 3 int32_data: 1", "but i4[3] takes 2"},
      {"data_type: 1 int64_data: 1", "int64_data is set"},
      {"data_type: 1 float_data: 1 raw_data: 'abcd'", "raw_data is set"},
      {"data_type: 3 dims: 2 int32_data: [1, 256]", "int32_data[1] is 256"},
      {"data_type: 27 int32_data: 64", "int32_data[0] is 64"},
      {"data_type: 12 uint64_data: 4294967296", "uint64_data[0]"},
      {"data_type: 1 float_data: 1 segment {}", "segment"},
      {"data_type: 8 raw_data: 'a'", "raw_data is set"},
      {"data_type: 8 string_data: 'a'", "use ToStringTensor"},
      {"data_type: 40", "data_type 40 is newer"},
      {"data_type: 1 data_location: EXTERNAL", "has no location"},
      {"data_type: 1 data_location: EXTERNAL float_data: 1", "is external"},
      {"data_type: 1 data_location: EXTERNAL "
       "external_data {key: 'location' value: 'x'}",
       "no folder"},
  };
  for (const auto& [text, message] : kCases) {
    EXPECT_THAT(ToTensor(FromText<TensorProto>(text), CpuDevice()),
                Refused(message))
        << text;
  }
}

SparseTensorProto Sparse(const std::string& indices) {
  return FromText<SparseTensorProto>(
      "dims: [2, 3] values {data_type: 1 dims: 3 float_data: [1, 2, 3]} " +
      indices);
}

TEST(SparseTensorProto, ReadsWhatOnnxruntimeReads) {
  const std::pair<const char*, std::vector<float>> kCases[] = {
      {"data_type: 7 dims: 3 int64_data: [0, 2, 4]", {1, 0, 2, 0, 3, 0}},
      {"data_type: 7 dims: [3, 2] int64_data: [0, 1, 1, 0, 1, 2]",
       {0, 1, 0, 2, 0, 3}},
      {"data_type: 3 dims: 3 int32_data: [5, 0, 3]", {2, 0, 0, 3, 0, 1}},
      {"data_type: 6 dims: 3 int32_data: [4, 1, 4]", {0, 2, 0, 0, 3, 0}},
  };
  for (const auto& [indices, dense] : kCases) {
    const SparseTensor tensor = Must(ToSparseTensor(
        Sparse(absl::StrCat("indices {", indices, "}")), CpuDevice()));
    EXPECT_THAT(ToDense(tensor), TensorEq(dense, {2, 3})) << indices;
  }
  const auto zeros =
      FromText<SparseTensorProto>("dims: 2 values {data_type: 1 dims: 0}");
  EXPECT_THAT(ToDense(Must(ToSparseTensor(zeros, CpuDevice()))),
              TensorEq<float>({0, 0}));
}

TEST(SparseTensorProto, WritesSortedAndSummed) {
  const SparseTensor tensor = Must(SparseTensor::Coo(
      {2, 3}, Must(AsArray<int32_t>({1, 0, 1, 2, 1, 2}, {2, 3}, CpuDevice())),
      Must(AsArray<float>({1, 2, 4}, 3, CpuDevice()))));
  const auto pairs = Must(ToSparseTensorProto(tensor, "w"));
  EXPECT_EQ(pairs.values().name(), "w");
  EXPECT_THAT(ToTensor(pairs.values(), CpuDevice()), TensorEq<float>({2, 5}));
  EXPECT_THAT(ToTensor(pairs.indices(), CpuDevice()),
              TensorEq<int64_t>({0, 1, 1, 2}, {2, 2}));
  const auto linear =
      Must(ToSparseTensorProto(Must(ToCsr(tensor)), "", IndexForm::kLinear));
  EXPECT_THAT(ToTensor(linear.indices(), CpuDevice()),
              TensorEq<int64_t>({1, 5}));
}

TEST(SparseTensorProto, KeepsHugeShapesAndNarrowTypesSparse) {
  const auto proto = FromText<SparseTensorProto>(R"(
      dims: [1000000000, 1000000000]
      values {dims: 2 data_type: 22 raw_data: '\xe1'}
      indices {dims: 2 data_type: 7 int64_data: [999999999999999999, 3]})");
  const SparseTensor tensor = Must(ToSparseTensor(proto, CpuDevice()));
  EXPECT_THAT(tensor.indices(),
              TensorEq<int64_t>({0, 999999999, 3, 999999999}, {2, 2}));
  EXPECT_EQ(Must(ToSparseTensorProto(tensor)).values().raw_data(), "\x1e");
}

TEST(SparseTensorProto, MakesFewStringsDense) {
  auto proto = FromText<SparseTensorProto>(R"(
      dims: 3 values {dims: 1 data_type: 8 string_data: 'a'}
      indices {dims: 1 data_type: 7 int64_data: 1})");
  EXPECT_THAT(Must(ToStringTensor(proto)).values, ElementsAre("", "a", ""));
  proto.set_dims(0, int64_t{1} << 40);
  EXPECT_THAT(ToStringTensor(proto), Refused("too large"));
}

TEST(SparseTensorProto, ErrorsNameTheField) {
  const std::pair<const char*, const char*> kCases[] = {
      {"", "indices is missing"},
      {"indices {data_type: 7 dims: 3 int64_data: [0, 1, 6]}",
       "indices: entry 2 has the index 6"},
      {"indices {data_type: 3 dims: 3 int32_data: [0, -1, 2]}", "index -1"},
      {"indices {data_type: 7 dims: [3, 2] int64_data: [0, 0, 2, 0, 1, 1]}",
       "entry 1 has the index 2"},
      {"indices {data_type: 7 dims: [2, 3] int64_data: [0, 0, 0, 0, 1, 2]}",
       "indices: dims is [2,3], not [3] or [3,2]"},
      {"indices {data_type: 1 dims: 3 float_data: [0, 1, 2]}",
       "not a signed integer"},
      {"dims: -1", "negative"},
  };
  for (const auto& [rest, message] : kCases) {
    EXPECT_THAT(ToSparseTensor(Sparse(rest), CpuDevice()), Refused(message));
  }
  EXPECT_THAT(ToSparseTensor({}, CpuDevice()), Refused("values is missing"));
}

}  // namespace
}  // namespace strida::onnx
