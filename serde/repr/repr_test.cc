#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/reader.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/formats.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/repr/tensor_repr.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/writer.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

using absl_testing::IsOkAndHolds;
using test::FailsWith;
using testing::HasSubstr;

// [[1, 4], [2, 5], [3, 6]], not in row-major order.
TensorView<float> Strided() {
  return AsArray<float>({1, 2, 3, 4, 5, 6}, {2, 3}, CpuDevice())->Transpose();
}

template <typename Repr>
void CheckTensorRoundTrip(void (*damage)(Repr&)) {
  absl::StatusOr<Repr> repr = Repr::FromTensor(Strided());
  ASSERT_TRUE(repr.ok()) << repr.status();
  EXPECT_THAT(repr->ToTensor(CpuDevice()),
              TensorEq<float>({1, 4, 2, 5, 3, 6}, {3, 2}));
  damage(*repr);
  EXPECT_FALSE(repr->ToTensor(CpuDevice()).ok());
  EXPECT_FALSE(Repr::FromTensor(TensorView<>()).ok());
  EXPECT_THAT(Repr::FromTensor(*Empty({1}, DType::kF8E5M2, CpuDevice())),
              FailsWith("f8e5m2"));
}

TEST(ReprTest, ConvertsFromAndToTensorsAndChecksTheLength) {
  CheckTensorRoundTrip<TensorRepr>([](auto& repr) { repr.data.push_back(0); });
  CheckTensorRoundTrip<TensorRepr>([](auto& repr) { repr.shape = {-3, -2}; });
  CheckTensorRoundTrip<TensorData>([](auto& repr) { repr.bytes.pop_back(); });
  CheckTensorRoundTrip<DataSerialize<float>>(
      [](auto& repr) { repr.shape = {(uint64_t{1} << 63) + 3, 2}; });
  CheckTensorRoundTrip<Data<float, 2>>([](auto& repr) { repr.value.clear(); });
}

TEST(ReprTest, ComparesHashesAndPrints) {
  const TensorRepr repr = {true, {1}, {2}, DType::kU8, {7, 8}};
  TensorRepr other = repr;
  EXPECT_EQ(absl::HashOf(other), absl::HashOf(repr));
  other.device = {};
  EXPECT_NE(other, repr);
  EXPECT_NE(absl::HashOf(other), absl::HashOf(repr));
  EXPECT_NE(absl::HashOf(DataSerialize<bool>{{true}, {1}}),
            absl::HashOf(DataSerialize<bool>{{false}, {1}}));
  EXPECT_NE(absl::HashOf(TensorData{{1}, {1}, BurnDType::kU8}),
            absl::HashOf(TensorData{{1}, {1}, BurnDType::kI8}));
  EXPECT_EQ(absl::StrCat(repr),
            "TensorRepr { requires_grad: true, device: cuda:1, shape: [2], "
            "kind: u8, data: [7, 8] }");
  EXPECT_EQ(absl::StrCat(Data<Half, 1>{{Half(0.5)}, {1}}),
            "Data<f16> { value: [0.5], shape: [1] }");
  EXPECT_THAT(testing::PrintToString(TensorData{std::vector<uint8_t>(100)}),
              HasSubstr("0, ... 84 more], shape: [], dtype: F32 }"));
}

TEST(TensorReprTest, HasSixteenKindsAndTwoDevices) {
  int kinds = 0;
  for (int i = 0; i < kNumDTypes; ++i) {
    const TensorRepr repr = {.kind = static_cast<DType>(i)};
    const auto json = serde::Encode(repr, serde::kJson);
    if (!json.ok()) continue;
    ++kinds;
    EXPECT_THAT(serde::Decode<TensorRepr>(*json, serde::kJson),
                IsOkAndHolds(repr));
  }
  EXPECT_EQ(kinds, 16);
  for (const char* bad : {"cuda", "cuda:", "cuda:-1", "cuda(1", "CPU", "mps"}) {
    EXPECT_FALSE(TchDevice::Parse(bad).ok()) << bad;
  }
}

TEST(DataSerializeTest, ConvertsTheElementAndTheRank) {
  DataSerialize<double> data = {std::vector<double>(1000, 255.9), {10, 100}};
  EXPECT_THAT(data.Convert<uint8_t>(),
              IsOkAndHolds(DataSerialize<uint8_t>{
                  std::vector<uint8_t>(1000, 255), data.shape}));
  data.value[700] = 256;
  EXPECT_THAT(data.Convert<uint8_t>(),
              FailsWith("element 700 is 256, which does not fit u8"));
  EXPECT_THAT((DataSerialize<float>{{0.5, 2}}.Convert<bool>()),
              IsOkAndHolds(DataSerialize<bool>{{false, true}}));

  EXPECT_EQ(data.ToData<2>()->Serialize(), data);
  EXPECT_THAT(data.ToData<3>(), FailsWith("rank 3"));
  const double* const values = data.value.data();
  // NOLINTBEGIN(bugprone-use-after-move): an error moves nothing.
  EXPECT_THAT(std::move(data).ToData<1>(), FailsWith("[10, 100]"));
  EXPECT_EQ(std::move(data).ToData<2>()->value.data(), values);
  // NOLINTEND(bugprone-use-after-move)
}

TEST(DataSerializeTest, JsonRefusesWhatRustCannotReadBack) {
  EXPECT_THAT(serde::Encode(DataSerialize<float>{{1, NAN}, {2}}, serde::kJson),
              FailsWith("NaN"));
  EXPECT_THAT(serde::Decode<DataSerialize<float>>(
                  R"({"value":[null],"shape":[1]})", serde::kJson),
              FailsWith("how Rust writes both NaN and infinity"));
}

TEST(TensorDataTest, BincodeNeedsTheRelease) {
  const auto dtype_of = [](char index, int minor) {
    const std::string bytes = {0, 1, 0, index};
    const auto data = serde::Decode<TensorData>(bytes, serde::kBincode2,
                                                BurnVersion{0, minor});
    if (!data.ok()) return std::string(data.status().message());
    EXPECT_THAT(serde::Encode(*data, serde::kBincode2, BurnVersion{0, minor}),
                IsOkAndHolds(bytes));
    return std::string(BurnDTypeName(data->dtype));
  };
  EXPECT_EQ(dtype_of(3, 16), "BF16");
  EXPECT_EQ(dtype_of(3, 17), "F16");
  EXPECT_EQ(dtype_of(10, 15), "U8");
  EXPECT_EQ(dtype_of(10, 16), "U16");
  EXPECT_EQ(dtype_of(13, 20), "Bool");
  EXPECT_THAT(dtype_of(14, 20), HasSubstr("quantized"));
  EXPECT_THAT(dtype_of(1, 13), HasSubstr("only from 0.14"));
  EXPECT_THAT(serde::Encode(TensorData(), serde::kBincode1),
              FailsWith("burn version must be given"));
  EXPECT_THAT(serde::Decode<TensorData>(std::string(3, 0), serde::kBincode2),
              FailsWith("burn version must be given"));
  EXPECT_THAT(serde::Encode(TensorData{.dtype = BurnDType::kU16}, serde::kJson,
                            BurnVersion{0, 15}),
              FailsWith("only from 0.16"));
}

absl::StatusOr<TensorFile> Open(std::string bytes, ReadOptions options = {}) {
  options.formats = RepresentationFormats();
  return TensorFile::Open(Input::FromString(std::move(bytes)), options);
}

// Finite floats, and bools that are 0 or 1.
Tensor<> RandomTensor(DType dtype, const Shape& shape, std::mt19937& random) {
  return *FillBytes(
      shape, dtype, CpuDevice(), [&](absl::Span<std::byte> bytes) {
        const unsigned mask = dtype == DType::kBool ? 1
                              : IsFloat(dtype)      ? 0xbf
                                                    : 0xff;
        for (std::byte& byte : bytes) {
          byte =
              static_cast<std::byte>(random() % 3 == 0 ? 0 : random() & mask);
        }
        return absl::OkStatus();
      });
}

TEST(RepresentationFormatsTest, RoundTripOrRefuseEveryDType) {
  std::mt19937 random(1);
  int round_trips = 0;
  for (const Format* format : RepresentationFormats()) {
    for (int i = 0; i < 3 * kNumDTypes; ++i) {
      const auto dtype = static_cast<DType>(i / 3);
      const Shape shapes[] = {{}, {2, 0}, {3, 1500}};
      const Tensor<> tensor = RandomTensor(dtype, shapes[i % 3], random);
      SCOPED_TRACE(absl::StrCat(format->name, " ", dtype, tensor.shape()));
      Entry entry = EntryFor("", tensor);
      if (format->holds.device) entry.attributes = {true, "cuda:3"};
      std::string bytes;
      const absl::Status written =
          WriteTensors(Output::ToString(&bytes), {{entry}},
                       {[&](size_t) { return tensor.View(); }},
                       {.format = format->name,
                        .formats = {format},
                        .burn_version = "0.21"});
      if (!written.ok()) {
        EXPECT_THAT(written, FailsWith(absl::StrCat("cannot hold ", dtype)));
        continue;
      }
      ++round_trips;
      const auto file = Open(
          bytes,
          {.format = format->name, .element = dtype, .burn_version = "0.21"});
      ASSERT_TRUE(file.ok()) << file.status();
      EXPECT_TRUE(file->entries() == std::vector{entry});
      EXPECT_THAT(file->Load("", CpuDevice()), TensorBitsEq(tensor));
      EXPECT_THAT(file->Map("", CpuDevice()), TensorBitsEq(tensor));
    }
  }
  EXPECT_EQ(round_trips, (16 + 13 + 13) * 7 * 3);
}

TEST(RepresentationFormatsTest, AreToldByTheirFieldsAndChecked) {
  EXPECT_THAT(
      Open(R"({"dtype":{"Bool":"U32"},"shape":[2],"bytes":[0,1,0,0,0,0,0,0]})")
          ->Load("", CpuDevice()),
      TensorEq<bool>({true, false}, {2}));
  EXPECT_THAT(Open(R"({"value":[1],"shape":[1]})").status(),
              FailsWith("element must be given"));
  EXPECT_THAT(
      Open(R"({"value":[1],"shape":[1000000000000]})", {.element = DType::kI8})
          .status(),
      FailsWith("i8[1000000000000]"));
}

}  // namespace
}  // namespace strida
