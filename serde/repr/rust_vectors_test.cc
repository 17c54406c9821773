// Against bytes and casts from Rust: see testdata.

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/elements.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/repr/tensor_repr.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida {
namespace {

using Words = std::vector<std::string>;

std::vector<Words> ReadTable(const std::string& name) {
  std::ifstream file("serde/repr/testdata/" + name);
  std::vector<Words> rows;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("#")) rows.push_back(absl::StrSplit(line, ' '));
  }
  return rows;
}

std::string Unhex(std::string_view hex) {
  std::string bytes;
  EXPECT_TRUE(hex == "-" || absl::HexStringToBytes(hex, &bytes));
  return bytes;
}

// A case in one encoding.
struct Vector {
  std::string name;
  std::string type;
  DType dtype;
  std::vector<uint64_t> shape;
  std::string data;
  std::string device;
  bool requires_grad;
  const serde::Encoding* encoding;
  std::string bytes;
};

std::vector<Vector> ReadVectors() {
  std::vector<Vector> vectors;
  Vector vector{};
  for (const Words& row : ReadTable("rust_vectors.txt")) {
    if (row[0] == "case") {
      vector = {row[1],        row[2], *ParseDType(row[3]), {},
                Unhex(row[5]), row[6], row[7] == "1"};
      for (const std::string& extent : Words(absl::StrSplit(row[4], ','))) {
        if (extent != "-") vector.shape.push_back(std::stoull(extent));
      }
      continue;
    }
    for (const serde::Encoding* encoding : serde::kEncodings) {
      if (encoding->name == row[0]) vector.encoding = encoding;
    }
    vector.bytes = Unhex(row[1]);
    vectors.push_back(vector);
  }
  return vectors;
}

// The encoding of a vector's value, and a function that decodes bytes as its
// type and encodes them again.
struct Codec {
  absl::StatusOr<std::string> encoded;
  std::function<absl::StatusOr<std::string>(std::string_view)> recode;
};

template <typename T, typename... Options>
Codec CodecFor(const T& value, const serde::Encoding& encoding,
               Options... options) {
  return {serde::Encode(value, encoding, options...),
          [&encoding,
           options...](std::string_view bytes) -> absl::StatusOr<std::string> {
            // In a buffer of its own, where a sanitizer sees an overrun.
            const std::vector<char> exact(bytes.begin(), bytes.end());
            const absl::StatusOr<T> decoded = serde::Decode<T>(
                {exact.data(), exact.size()}, encoding, options...);
            if (!decoded.ok()) return decoded.status();
            return serde::Encode(*decoded, encoding, options...);
          }};
}

template <typename... T>
Codec DataSerializeCodec(const Vector& vector) {
  Codec codec;
  const auto consider = [&]<typename E>(E) {
    if (kDTypeOf<E> != vector.dtype) return;
    DataSerialize<E> data = {DataValues<E>(vector.data.size() / sizeof(E)),
                             vector.shape};
    vector.data.copy(reinterpret_cast<char*>(data.value.data()),
                     vector.data.size());
    codec = CodecFor(data, *vector.encoding);
  };
  (consider(T{}), ...);
  return codec;
}

Codec CodecOf(const Vector& vector) {
  const std::vector<uint8_t> data(vector.data.begin(), vector.data.end());
  if (vector.type == "TensorRepr") {
    return CodecFor(TensorRepr{vector.requires_grad,
                               *TchDevice::Parse(vector.device),
                               {vector.shape.begin(), vector.shape.end()},
                               vector.dtype,
                               data},
                    *vector.encoding);
  }
  if (vector.type == "TensorData") {
    return CodecFor(TensorData{data, vector.shape, *ToBurnDType(vector.dtype)},
                    *vector.encoding,
                    BurnVersion{0, vector.name == "td_bool_v21" ? 21 : 20});
  }
  return DataSerializeCodec<bool, int8_t, int32_t, int64_t, uint8_t, uint32_t,
                            Half, float, double>(vector);
}

TEST(RustVectorsTest, AreWrittenAndReadByteForByte) {
  const std::vector<Vector> vectors = ReadVectors();
  ASSERT_GT(vectors.size(), 200);
  for (const Vector& vector : vectors) {
    SCOPED_TRACE(absl::StrCat(vector.name, " ", vector.encoding->name));
    const Codec codec = CodecOf(vector);
    ASSERT_TRUE(codec.encoded.ok()) << codec.encoded.status();
    EXPECT_EQ(codec.recode(vector.bytes), codec.encoded);
    if (vector.name == "tch_cuda_legacy") continue;  // Only read.
    // This serde_json is older than the plus in exponents.
    EXPECT_EQ(vector.encoding->name.ends_with("json")
                  ? absl::StrReplaceAll(*codec.encoded, {{"e+", "e"}})
                  : *codec.encoded,
              vector.bytes);
  }
}

TEST(RustVectorsTest, EveryTruncationIsAnError) {
  for (const Vector& vector : ReadVectors()) {
    const Codec codec = CodecOf(vector);
    for (size_t size = 0; size < vector.bytes.size(); ++size) {
      ASSERT_TRUE(absl::IsInvalidArgument(
          codec.recode(std::string_view(vector.bytes).substr(0, size))
              .status()))
          << vector.name << " " << vector.encoding->name << " " << size;
    }
  }
}

TEST(RustVectorsTest, AChangedByteGivesAnErrorOrAValueThatRoundTrips) {
  std::mt19937 random(1);
  for (const Vector& vector : ReadVectors()) {
    const Codec codec = CodecOf(vector);
    for (int i = 0; i < 100; ++i) {
      std::string bytes = vector.bytes;
      bytes[random() % bytes.size()] = static_cast<char>(random());
      const absl::StatusOr<std::string> recoded = codec.recode(bytes);
      ASSERT_TRUE(recoded.ok() ? codec.recode(*recoded) == recoded
                               : absl::IsInvalidArgument(recoded.status()))
          << absl::BytesToHexString(bytes);
    }
  }
}

TEST(RustVectorsTest, ConvertAgrees) {
  int count = 0;
  for (const Words& row : ReadTable("convert.txt")) {
    const std::string input = Unhex(row[1]);
    for (size_t i = 2; i < row.size(); ++i, ++count) {
      const Words result = absl::StrSplit(row[i], '=');
      const DType to = *ParseDType(result[0]);
      std::string output(SizeOf(to), '\0');
      const absl::Status status = internal::ConvertElements(
          *ParseDType(row[0]), internal::BytesIn(input), to, output.data());
      EXPECT_EQ(status.ok() ? absl::BytesToHexString(output) : "panic",
                result[1])
          << row[0] << " " << row[1] << " to " << to;
    }
  }
  EXPECT_EQ(count, 350);
}

}  // namespace
}  // namespace strida
