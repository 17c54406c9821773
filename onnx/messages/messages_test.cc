#include "strida/onnx/messages.h"

#include <sstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "gmock/gmock.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/unknown_field_set.h"
#include "gtest/gtest.h"
#include "onnx/onnx.pb.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::onnx {
namespace {

using namespace std::string_view_literals;

// FLOAT [[1, 2]] named "w", as the onnx library writes it.
constexpr std::string_view kBytes =
    "\x08\x01\x08\x02\x10\x01\x42\x01w\x4a\x08\0\0\x80\x3f\0\0\0\x40"sv;

TEST(Messages, AreValues) {
  TensorProto tensor;
  EXPECT_TRUE(Equal(tensor, TensorProto::default_instance()));
  ABSL_ASSERT_OK(Parse(kBytes, tensor));
  EXPECT_TRUE(tensor.IsInitialized());
  EXPECT_EQ(tensor.ByteSizeLong(), kBytes.size());
  EXPECT_EQ(tensor.GetCachedSize(), kBytes.size());
  EXPECT_EQ(Must(Serialize(tensor)), kBytes);

  TensorProto copy = tensor;
  EXPECT_TRUE(Equal(copy, tensor));
  copy.set_name("v");
  EXPECT_FALSE(Equal(copy, tensor));
  copy.MergeFrom(tensor);
  EXPECT_THAT(copy.dims(), testing::ElementsAre(1, 2, 1, 2));
  copy.Clear();
  EXPECT_TRUE(Equal(copy, TensorProto()));
  EXPECT_FALSE(Equal(copy, ModelProto()));
  const auto nan = FromText<TensorProto>("float_data: nan");
  EXPECT_TRUE(Equal(nan, nan));
}

TEST(Messages, KeepUnknownFields) {
  TensorProto tensor;
  ABSL_ASSERT_OK(Parse(std::string(kBytes) + "\xa0\x06\x07", tensor));
  ASSERT_EQ(tensor.unknown_fields().field_count(), 1);
  EXPECT_EQ(tensor.unknown_fields().field(0).number(), 100);
  tensor.mutable_unknown_fields()->mutable_field(0)->set_varint(9);
  EXPECT_EQ(Must(Serialize(tensor)), std::string(kBytes) + "\xa0\x06\x09");
}

TEST(Messages, GoThroughStreams) {
  const auto first = FromText<TensorProto>("name: 'first'");
  TensorProto second;
  second.set_raw_data(std::string(100'000, 'x'));
  std::stringstream stream;
  ABSL_ASSERT_OK(SerializeDelimited(first, stream));
  ABSL_ASSERT_OK(SerializeDelimited(second, stream));
  ABSL_ASSERT_OK(Serialize(first, stream));
  TensorProto read;
  ABSL_ASSERT_OK(ParseDelimited(stream, read));
  EXPECT_TRUE(Equal(read, first));
  ABSL_ASSERT_OK(ParseDelimited(stream, read));
  EXPECT_TRUE(Equal(read, second));
  ABSL_ASSERT_OK(Parse(stream, read));
  EXPECT_TRUE(Equal(read, first));
  EXPECT_TRUE(absl::IsOutOfRange(ParseDelimited(stream, read)));

  std::istringstream lying("\xff\xff\xff\xff\x07xy");
  EXPECT_THAT(ParseDelimited(lying, read), Refused("ends after 2 of"));
}

TEST(Messages, ErrorsNameTheField) {
  ModelProto model;
  model.mutable_graph()->add_initializer();
  model.mutable_graph()->add_initializer()->set_raw_data("12345678");
  const std::string bytes = model.SerializeAsString();
  EXPECT_THAT(Parse(bytes.substr(0, bytes.size() - 3), model),
              Refused("graph.initializer[1].raw_data: needs 8 bytes, but only "
                      "5 are left"));
  TensorProto tensor;
  EXPECT_THAT(Parse("\x22\x03xyz", tensor), Refused("float_data: the packed"));

  TypeProto deep;
  TypeProto* inner = &deep;
  for (int i = 0; i < 60; ++i) {
    inner = inner->mutable_sequence_type()->mutable_elem_type();
  }
  EXPECT_THAT(Parse(deep.SerializeAsString(), deep), Refused("more than 100"));
}

TEST(TwoSchemas, LinkTogetherAndHandOver) {
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  EXPECT_EQ(::onnx::TensorProto::descriptor()->file()->name(),
            "onnx/onnx.proto");
  EXPECT_EQ(pool->FindMessageTypeByName("strida.onnx.TensorProto"),
            TensorProto::descriptor());

  const auto theirs = FromText<::onnx::TensorProto>(
      "dims: 2 data_type: 1 float_data: [1, 2] from_a_later_release: 'x'");
  TensorProto ours = Must(ConvertMessage<TensorProto>(theirs));
  EXPECT_THAT(ToTensor(ours, CpuDevice()), TensorEq<float>({1, 2}));
  EXPECT_TRUE(Equal(Must(ConvertMessage<::onnx::TensorProto>(ours)), theirs));
  EXPECT_THAT(ConvertMessage<::onnx::ModelProto>(ours),
              Refused("cannot convert"));
}

}  // namespace
}  // namespace strida::onnx
