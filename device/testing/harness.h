#ifndef STRIDA_DEVICE_TESTING_HARNESS_H_
#define STRIDA_DEVICE_TESTING_HARNESS_H_

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/target.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::conformance {

inline constexpr DType kFloats[] = {DType::kF16, DType::kBF16, DType::kF32,
                                    DType::kF64};
inline constexpr DType kIntegers[] = {DType::kI8,  DType::kI16, DType::kI32,
                                      DType::kI64, DType::kU8,  DType::kU16,
                                      DType::kU32, DType::kU64};
inline constexpr DType kWide[] = {DType::kI32, DType::kI64, DType::kU32,
                                  DType::kU64, DType::kF32, DType::kF64};

// The same elements on the host and on the device.
struct Operand {
  Array host;
  TensorMut<> tensor;
  TensorView<> buffer;  // All of the tensor's buffer, sentinels included.
};

struct Check {
  std::string label;
  Expr actual;
  std::variant<Array, Words> expected;
  Inputs inputs;
};

// What a test is given: the device, seeded data, and checks that report to
// GoogleTest. The const methods may be called from many threads at once.
class Harness {
 public:
  Harness(const ConformanceTarget& target, Device device);

  const ConformanceTarget& target() const { return target_; }
  const Device& device() const { return device_; }
  bool Supports(DType dtype) const;
  std::vector<DType> Supported(absl::Span<const DType> dtypes) const;

  uint64_t RandomBits() { return random_(); }
  // Uniform in [low, high), rounded to `dtype`.
  Array Uniform(DType dtype, const Shape& shape, double low, double high);
  // Whole numbers in [low, high], from 0 if `dtype` has no sign. Sums of them
  // are exact in any order, so one lost element among millions shows.
  Array Whole(DType dtype, const Shape& shape, double low, double high);
  // Ones of either sign, with a few twos in every `count`: products are exact.
  Array Factors(DType dtype, const Shape& shape, double count);

  // Surrounds the elements with sentinels, which are NaN in a float dtype. A
  // broadcast arrangement keeps one slice of `array`, and repeats it.
  Operand Upload(Array array,
                 Arrangement arrangement = Arrangement::kContiguous) const;
  Tensor<> Upload(const Words& words) const;

  // Evaluates the checks together, which takes fewer kernels. Those that expect
  // a refused dtype are left out.
  void Expect(absl::Span<const Check> checks) const;
  void Expect(std::string label, Expr actual, Array expected) const;
  // Assigns `actual` to a new tensor, and checks the sentinels around it too.
  void ExpectAssigned(std::string_view label, const Expr& actual,
                      const Array& expected, Arrangement arrangement) const;
  // Checks an operand that has been written, and its sentinels.
  void ExpectHolds(std::string_view label, const Operand& operand,
                   const Array& expected) const;
  void ExpectRead(std::string_view label, const TensorView<>& actual,
                  const std::variant<Array, Words>& expected,
                  const Inputs& inputs = {}) const;

  // Evaluates and waits, since a GPU reports an error late.
  absl::Status Run(const Expr& expr) const;

  // These two return whether they passed.
  static bool ExpectOk(std::string_view label, const absl::Status& status);
  static bool ExpectTrue(std::string_view label, bool condition);
  static void ExpectError(std::string_view label, const absl::Status& status,
                          absl::StatusCode code, std::string_view part = "");
  static void Skip(std::string_view reason);

 private:
  const ConformanceTarget& target_;
  Device device_;
  std::mt19937_64 random_;
};

struct Test {
  const char* name;
  void (*body)(Harness& harness);
};

// "sum f32[3,4] transposed".
std::string Label(std::string_view what, const Array& array,
                  Arrangement arrangement = Arrangement::kContiguous);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_HARNESS_H_
