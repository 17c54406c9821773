// Tensors large enough to break a float sum or a 32-bit index.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum DType;

void SumOfTwentyMillionFloats(Harness& h) {
  constexpr int64_t kCount = 20'000'000;
  Array rows = Array::Zeros(kF32, 2);
  Array columns = rows;
  const absl::StatusOr<Tensor<>> x =
      FillBytes(2 * kCount, kF32, h.device(), [&](absl::Span<std::byte> bytes) {
        uint64_t state = h.RandomBits();
        uint64_t sums[2][2] = {};  // By half and by parity, in units of 2^-24.
        for (int64_t i = 0; i < 2 * kCount; ++i) {
          state = state * 6364136223846793005U + 1442695040888963407U;
          const auto units = static_cast<int32_t>(state >> 40);
          const float value = static_cast<float>(units) * 0x1p-24F;
          std::memcpy(&bytes[i * sizeof(value)], &value, sizeof(value));
          sums[i < kCount ? 0 : 1][i % 2] += units;
        }
        for (const int i : {0, 1}) {
          rows.values[i] =
              0x1p-24 * static_cast<double>(sums[i][0] + sums[i][1]);
          columns.values[i] =
              0x1p-24 * static_cast<double>(sums[0][i] + sums[1][i]);
        }
        return absl::OkStatus();
      });
  for (Array* sums : {&rows, &columns}) {
    for (const double sum : sums->values) sums->bounds.push_back(1e-6 * sum);
  }
  h.Expect("along rows", Sum(Reshape(x, {2, kCount}), 1), rows);
  h.Expect("along columns", Sum(Reshape(x, {kCount, 2}), 0), columns);
}

// More than the 65,535 workgroups of 256 that one Vulkan dispatch promises.
void MapOfSeventeenMillionElements(Harness& h) {
  constexpr int32_t kCount = 17'000'003;
  const absl::StatusOr<Tensor<>> x = Eval(Arange(kCount, kI32, h.device()) * 3);
  h.Expect("the largest error",
           Max(Abs(x - Arange(0, 3 * kCount, 3, kI32, h.device()))),
           {kI32, {}, {0}});
  h.Expect("the last element", Slice(x, {-1}), {kI32, {}, {3 * (kCount - 1)}});
}

void OverTwoToThe31Elements(Harness& h) {
  if (!h.device().info().is_host) return h.Skip("for host devices only");
  constexpr int64_t kCount = (int64_t{1} << 31) + 1000;
  constexpr int64_t kMarked = kCount - 7;
  absl::StatusOr<Tensor<>> x = Eval(Ones(kCount, kU8, h.device()));
  if (!h.ExpectOk("filling", x.status())) return;
  h.ExpectOk("Set", x->Mut().Set<uint8_t>({kMarked}, 9));
  h.Expect("ArgMax", ArgMax(x), {kI64, {}, {kMarked}});
  h.Expect("a long stride", x->Slice({Range(0, {}, kMarked)}) + 1,
           {kU8, 2, {2, 10}});
  h.Expect("Take", Take(x, h.Upload({kI64, 2, {kMarked, -1}}).tensor),
           {kU8, 2, {9, 1}});
}

}  // namespace

std::vector<Test> ScaleTests() {
  return {
      {"SumOfTwentyMillionFloats", SumOfTwentyMillionFloats},
      {"MapOfSeventeenMillionElements", MapOfSeventeenMillionElements},
      {"OverTwoToThe31Elements", OverTwoToThe31Elements},
  };
}

}  // namespace strida::conformance
