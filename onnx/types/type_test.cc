#include "strida/onnx/type.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/onnx/type_check.h"
#include "strida/onnx/type_proto.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/sparse/sparse_ops.h"

namespace strida::onnx {
namespace {

constexpr ElementType kF32(TensorProto::FLOAT);
constexpr ElementType kI64(TensorProto::INT64);

Type Floats(Dimensions shape) { return TensorType{kF32, std::move(shape)}; }
Tensor<> Make(const Shape& shape, DType dtype = DType::kF32) {
  return Must(Empty(shape, dtype, CpuDevice()));
}

TEST(Type, KindsStayDistinctThroughProtos) {
  Dimension channel = 3;
  channel.denotation = "DATA_CHANNEL";
  const std::vector<std::pair<Type, std::string>> types = {
      {Type(), "?"},
      {TensorType{kF32, std::nullopt}, "f32[...]"},
      {Floats({}), "f32[]"},
      {Floats({0}), "f32[0]"},
      {Floats({"0"}), "f32[0]"},
      {Floats({Dimension()}), "f32[?]"},
      {Floats({2, "N", {}}), "f32[2,N,?]"},
      {Floats({"\x1b[2J"}), "f32[\\x1b[2J]"},
      {OpaqueType{"\n", "\xff"}, "opaque<\\x0a,\\xff>"},
      {Floats({3}), "f32[3]"},
      {Floats({channel}), "f32[3]"},
      {Floats({3}).WithDenotation("IMAGE"), "f32[3]"},
      {TensorType{ElementType(40), Dimensions{}}, "onnx_type_40[]"},
      {SparseTensorType{kF32, std::nullopt}, "sparse<f32[...]>"},
      {SparseTensorType{kF32, Dimensions{3}}, "sparse<f32[3]>"},
      {SequenceType{Floats({3})}, "sequence<f32[3]>"},
      {OptionalType{SequenceType{Floats({3})}}, "optional<sequence<f32[3]>>"},
      {MapType{ElementType::String(), Floats({})}, "map<string,f32[]>"},
      {OpaqueType{"com.example", "tree"}, "opaque<com.example,tree>"},
  };
  for (size_t i = 0; i < types.size(); ++i) {
    const Type back = Must(ToType(ToTypeProto(types[i].first)));
    EXPECT_EQ(back.ToString(), types[i].second);
    for (size_t j = 0; j < types.size(); ++j) {
      EXPECT_EQ(back == types[j].first, i == j) << i << " " << j;
    }
  }
}

TEST(Type, HasTheOnnxLibrarysBytes) {
  const auto hex = [](const Type& type) {
    return absl::BytesToHexString(ToTypeProto(type).SerializeAsString());
  };
  EXPECT_EQ(hex(TensorType{kF32, std::nullopt}), "0a020801");
  EXPECT_EQ(hex(Floats({})), "0a0408011200");
  EXPECT_EQ(hex(SparseTensorType{kF32, Dimensions{2, "N", {}}}),
            "420f0801120b0a0208020a0312014e0a00");
}

TEST(Type, ErrorsNameTheField) {
  const auto read = [](const char* text) {
    return ToType(FromText<TypeProto>(text));
  };
  EXPECT_THAT(read("sequence_type {elem_type {sparse_tensor_type {}}}"),
              Refused("sequence_type.elem_type.sparse_tensor_type.elem_type"));
  EXPECT_THAT(read("optional_type {}"), Refused("optional_type.elem_type"));
  EXPECT_THAT(read("map_type {key_type: 1}"), Refused("key_type is f32"));
  Type deep = Floats({});
  for (int i = 1; i < kMaxTypeDepth; ++i) deep = SequenceType{deep};
  ABSL_EXPECT_OK(ToType(ToTypeProto(deep)));
  EXPECT_THAT(ToType(ToTypeProto(SequenceType{deep})), Refused("nest"));
}

TEST(TypeChecker, BindsNamesAcrossInputs) {
  TypeChecker checker;
  const Type declared = Floats({"batch", "seq"});
  ABSL_ASSERT_OK(checker.Check("ids", declared, Make({2, 16})));
  EXPECT_EQ(checker.Check("mask", declared, Make({2, 12})).message(),
            "input 'mask': dimension 1 (seq) is 12, but 'ids' bound seq to 16");
  EXPECT_EQ(checker.SizeOf("seq"), 16);
  EXPECT_THAT(checker.Check("square", Floats({"n", "n"}), Make({2, 3})),
              Refused("bound n to 2"));
  EXPECT_EQ(checker.SizeOf("n"), std::nullopt);
}

TEST(TypeChecker, ChecksKindsRanksAndSizes) {
  TypeChecker checker;
  const Tensor<> x = Must(AsArray<float>({0, 1}, 2, CpuDevice()));
  for (const Type& declared : std::vector<Type>{
           Type(), Floats({2}), Floats({-1}), Floats({Dimension()}),
           TensorType{kF32, std::nullopt}, OptionalType{Floats({2})}}) {
    ABSL_EXPECT_OK(checker.Check("x", declared, x)) << declared;
  }
  for (const Type& declared : std::vector<Type>{
           Floats({}), TensorType{kI64, Dimensions{2}}, OpaqueType{},
           SparseTensorType{kF32, Dimensions{2}}, SequenceType{Floats({2})},
           MapType{kI64, Floats({2})}}) {
    EXPECT_THAT(checker.Check("x", declared, x), Refused("but got f32[2]"));
  }
  EXPECT_THAT(checker.Check("x", Floats({3}), x), Refused("must be 3"));
  EXPECT_THAT(checker.Check("x", Type(), Make(1, DType::kQI8)), Refused("qi8"));

  ABSL_EXPECT_OK(checker.Check("s", SparseTensorType{kF32, Dimensions{"n"}},
                               Must(ToSparse(x))));
  EXPECT_THAT(checker.Check("list", SequenceType{Floats({"n"})},
                            SequenceType{Floats({5})}),
              Refused("'s' bound n to 2"));
  EXPECT_EQ(Must(TypeOf(StringTensor{{1}, {"a"}})).ToString(), "string[1]");
}

}  // namespace
}  // namespace strida::onnx
