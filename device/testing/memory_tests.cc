// Allocation, transfers, and the order of queued work.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

void TransfersKeepEveryByte(Harness& h) {
  for (const int64_t size : {0, 1, 3, 64, 4097, 70001, (1 << 20) + 5}) {
    const Array bytes = h.Whole(kU8, size, 0, 255);
    const Operand x = h.Upload(bytes, kOffset);
    h.ExpectRead(Label("read", bytes), x.tensor, bytes);
    h.ExpectHolds(Label("written", bytes), x, bytes);
  }
}

void SingleElementsLeaveTheirNeighbours(Harness& h) {
  Operand x = h.Upload(h.Whole(kU8, 9, 0, 200), kOffset);
  for (const int64_t i : {0, 3, 4, 8}) {
    h.ExpectOk("Set", x.tensor.Set<uint8_t>({i}, 222));
    x.host.values[i] = 222;
  }
  h.ExpectHolds("after Set", x, x.host);
}

void WorkTakesEffectInOrder(Harness& h) {
  const Operand x = h.Upload(Array::Zeros(kI32, 5000));
  const Operand total = h.Upload(Array::Zeros(kI32, 5000));
  for (int32_t step = 1; step <= 200; ++step) {
    // Neither the write nor the vector's end may overtake the previous sum.
    const std::vector<int32_t> values(5000, step);
    h.ExpectOk("write", x.tensor.WriteBytes(
                            {reinterpret_cast<const std::byte*>(values.data()),
                             values.size() * sizeof(int32_t)}));
    h.ExpectOk("add", Assign(total.tensor, total.tensor + x.tensor));
    if (step % 64 == 0) h.ExpectOk("Flush", h.device().Flush());
  }
  h.ExpectHolds("total", total, Broadcast({kI32, {}, {20100}}, 5000));
}

void BuffersMayBeFreedWhileInUse(Harness& h) {
  Array expected = h.Whole(kF32, 30000, -9, 9);
  absl::StatusOr<Tensor<>> x = Eval(h.Upload(expected).tensor);
  for (int step = 0; step < 100; ++step) x = Eval(Flip(x) + 1);
  for (double& value : expected.values) value += 100;
  h.Expect("after 100 steps", x, expected);
}

void TooLargeAnAllocationIsAnError(Harness& h) {
  h.ExpectError("2^55 bytes", Empty(int64_t{1} << 55, kU8, h.device()).status(),
                absl::StatusCode::kResourceExhausted);
  h.ExpectOk("afterwards", h.Run(Ones(3, kF32, h.device())));
}

void RefusedDTypesAreNamed(Harness& h) {
  for (const DType dtype : h.target().refused_dtypes) {
    const Operand x = h.Upload(h.Whole(dtype, 5, 0, 9));
    h.ExpectError(Label("x * x", x.host), h.Run(x.tensor * x.tensor),
                  absl::StatusCode::kUnimplemented, DTypeName(dtype));
  }
  h.ExpectOk("f32", h.Run(Ones(3, kF32, h.device()) * 2));
}

}  // namespace

std::vector<Test> MemoryTests() {
  return {
      {"TransfersKeepEveryByte", TransfersKeepEveryByte},
      {"SingleElementsLeaveTheirNeighbours",
       SingleElementsLeaveTheirNeighbours},
      {"WorkTakesEffectInOrder", WorkTakesEffectInOrder},
      {"BuffersMayBeFreedWhileInUse", BuffersMayBeFreedWhileInUse},
      {"TooLargeAnAllocationIsAnError", TooLargeAnAllocationIsAnError},
      {"RefusedDTypesAreNamed", RefusedDTypesAreNamed},
  };
}

}  // namespace strida::conformance
