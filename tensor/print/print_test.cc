#include "strida/tensor/print/print.h"

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

Tensor<> FromHex(const std::string& hex, const Shape& shape, DType dtype) {
  std::string bytes;
  EXPECT_TRUE(absl::HexStringToBytes(hex, &bytes));
  return FromBytes(
             {reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()},
             shape, dtype, CpuDevice())
      .value();
}

TEST(Print, MatchesNumPy) {
  std::ifstream cases("tensor/print/testdata/cases.tsv");
  int count = 0;
  for (std::string line; std::getline(cases, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    ASSERT_EQ(fields.size(), 10);
    Dims dims;
    for (const auto extent :
         absl::StrSplit(fields[1], ',', absl::SkipEmpty())) {
      dims.push_back(std::stoll(std::string(extent)));
    }
    const PrintOptions options{.precision = std::stoi(fields[3]),
                               .threshold = std::stoi(fields[4]),
                               .edge_items = std::stoi(fields[5]),
                               .line_width = std::stoi(fields[6]),
                               .suppress_small = fields[7] == "1",
                               .separator = fields[8]};
    ++count;
    EXPECT_EQ(ToString(FromHex(fields[2], dims, ParseDType(fields[0]).value()),
                       options),
              absl::StrReplaceAll(fields[9], {{"|", "\n"}}))
        << "on line " << count;
  }
  EXPECT_GT(count, 200);
}

TEST(Print, EveryTensorTypeStreamsAndStringifies) {
  Tensor<float> x = AsArray<float>({1, 2.5, 3, 4}, {2, 2}, CpuDevice()).value();
  std::ostringstream stream;
  stream << x.Transpose() << x.Reshape(-1).value();
  EXPECT_EQ(stream.str(), "[[1.  3. ]\n [2.5 4. ]][1.  2.5 3.  4. ]");
  EXPECT_EQ(absl::StrCat(x, x.Mut().Slice({0, Range({}, {}, -1)}).value()),
            "[[1.  2.5]\n [3.  4. ]][2.5 1. ]");
}

TEST(Print, DTypesThatNumPyLacksShowTheirValues) {
  EXPECT_EQ(
      ToString(AsArray<BFloat16>({BFloat16(0.1), BFloat16(-2)}, 2, CpuDevice())
                   .value()),
      "[ 0.10009766 -2.        ]");
  EXPECT_EQ(ToString(FromHex("387e7f", 3, DType::kF8E4M3FN)),
            "[  1. 448.  nan]");
  EXPECT_EQ(ToString(FromHex("f807", 2, DType::kI4)), "[-8  7]");
  EXPECT_EQ(ToString(FromHex("003c00c0", 1, DType::kC32)), "[1.-2.j]");
  for (int i = 0; i < kNumDTypes; ++i) {
    const auto dtype = static_cast<DType>(i);
    const std::string zeros(2 * SizeOf(dtype), '0');
    EXPECT_EQ(ToString(FromHex(zeros, 1, dtype)).front(), '[') << dtype;
  }
}

TEST(Print, ReadsOnlyWhatItShows) {
  const Tensor<> seven = FromHex("07", {}, DType::kU8);
  EXPECT_EQ(ToString(seven.BroadcastTo(int64_t{1} << 60).value()),
            "[7 7 7 ... 7 7 7]");
}

TEST(Print, SaysWhatItCannotShow) {
  EXPECT_EQ(ToString(Tensor<>()), "<no tensor>");
  const Tensor<> seven = FromHex("07", {}, DType::kU8);
  EXPECT_EQ(ToString(seven.BroadcastTo(1'000'000'000).value(),
                     {.threshold = INT64_MAX}),
            "<u8[1000000000]: too many elements to print>");
}

}  // namespace
}  // namespace strida
