#include "strida/onnx/formats.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/reader.h"
#include "strida/serde/writer.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::onnx {
namespace {

std::string Fixture(const std::string& name) {
  return ReadFile("onnx/testdata/" + name);
}

absl::StatusOr<TensorFile> Open(std::string bytes, std::string_view name) {
  return TensorFile::Open(Input::FromString(std::move(bytes), name),
                          {.formats = WithOnnxFormats({})});
}

absl::StatusOr<std::string> Write(const FileContents& contents,
                                  const TensorSource& source,
                                  std::string_view name) {
  std::string bytes;
  STRIDA_RETURN_IF_ERROR(WriteTensors(Output::ToString(&bytes, name), contents,
                                      source,
                                      {.formats = WithOnnxFormats({})}));
  return bytes;
}

// Loads every tensor, by writing them all.
absl::StatusOr<std::string> Rewrite(std::string bytes, std::string_view from,
                                    std::string_view to) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file, Open(std::move(bytes), from));
  return Write(file.contents(), file.AsSource(CpuDevice()), to);
}

TEST(Formats, TellTheMessagesApartByContent) {
  EXPECT_EQ(Must(Open(Fixture("everywhere.onnx"), "x.pb")).format().name,
            "onnx");
  const TensorFile sparse = Must(Open(Fixture("sparse.pb"), "x"));
  EXPECT_THAT(ToDense(Must(sparse.LoadSparse("pairs", CpuDevice()))),
              TensorEq<float>({7, 0, 8, 0, 9, 0}, {2, 3}));
  const TensorFile sequence = Must(Open(Fixture("sequence.pb"), "x.PB"));
  EXPECT_THAT(sequence.Load("items.1", CpuDevice()), TensorEq<float>({3}));
  // Like a model, this has a number as field 1 and bytes as field 7.
  const TensorFile integers = Must(Open("\x08\x01\x10\x07\x3a\x01\x05", "x"));
  EXPECT_THAT(integers.Load("", CpuDevice()), TensorEq<int64_t>({5}));
}

TEST(Formats, MakeOnlySparseMatricesOutputs) {
  const auto sparse = [](size_t index) {
    const int64_t rank = static_cast<int64_t>(index) + 1;
    return SparseTensor::Coo(
        Shape(Dims(rank, 2)),
        Must(AsArray(std::vector<int64_t>(rank), {rank, 1}, CpuDevice())),
        Must(AsArray(std::vector{5.F}, -1, CpuDevice())));
  };
  FileContents contents;
  for (const char* name : {"vector", "matrix", "cube"}) {
    contents.entries.push_back(
        EntryFor(name, Must(sparse(contents.entries.size()))));
  }
  ModelProto model;
  ASSERT_TRUE(model.ParseFromString(
      Must(Write(contents, {.sparse = sparse}, "x.onnx"))));
  EXPECT_EQ(model.graph().sparse_initializer_size(), 3);
  ASSERT_EQ(model.graph().output_size(), 1);
  EXPECT_EQ(model.graph().output(0).name(), "matrix");
}

TEST(Formats, KeepTensorsThroughARewrite) {
  EXPECT_EQ(Must(Rewrite(Fixture("sparse.pb"), "a.pb", "b.pb")).size(),
            Fixture("sparse.pb").size());
  for (const char* name : {"all_types.onnx", "everywhere.onnx"}) {
    const TensorFile before = Must(Open(Fixture(name), name));
    const TensorFile after =
        Must(Open(Must(Rewrite(Fixture(name), name, name)), name));
    EXPECT_EQ(after.metadata(), before.metadata());
    EXPECT_THAT(after.entries(),
                testing::UnorderedElementsAreArray(before.entries()));
    for (const Entry& entry : before.entries()) {
      if (entry.kind != EntryKind::kDense) continue;
      EXPECT_THAT(after.Map(entry.name, CpuDevice()),
                  TensorBitsEq(before.Load(entry.name, CpuDevice())));
    }
  }
}

TEST(Formats, RefuseBeforeAskingForData) {
  const TensorSource untouched{
      .dense = [](size_t) { return absl::InternalError("asked for data"); }};
  const Entry quantized{.name = "q", .dtype = DType::kQI8};
  const Entry huge{.name = "h", .shape = {int64_t{3} << 30}};
  EXPECT_THAT(Write({{quantized}}, untouched, "x.onnx"),
              Refused("tensor 'q': the onnx format cannot hold qi8[]"));
  EXPECT_THAT(Write({{huge}}, untouched, "x.pb"), Refused("Protobuf's limit"));
}

TEST(Damage, EveryTruncationOfATensorIsRefused) {
  const std::string tensor = "\x08\x02\x10\x02\x42\x01w\x4a\x02xy";
  ABSL_ASSERT_OK(Open(tensor, "x.pb"));
  for (size_t size = 0; size < tensor.size(); ++size) {
    EXPECT_THAT(Open(tensor.substr(0, size), "x.pb"), Refused("x.pb")) << size;
  }
}

TEST(Damage, EveryTruncationOfAModelIsRefused) {
  const std::string model = ReadFile("examples/digits/model.onnx");
  ABSL_ASSERT_OK(Open(model, "x.onnx"));
  for (size_t size = 0; size < model.size(); size += size < 600 ? 1 : 7) {
    EXPECT_THAT(Open(model.substr(0, model.size() - size - 1), "x.onnx"),
                Refused("x.onnx"))
        << size;
  }
}

}  // namespace
}  // namespace strida::onnx
