#include "strida/device/testing/harness.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/compare.h"
#include "strida/device/testing/target.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida::conformance {
namespace {

static_assert(std::endian::native == std::endian::little);

uint64_t Sentinel(DType dtype) {
  return ~uint64_t{0} >> (64 - 8 * SizeOf(dtype));
}

std::vector<std::byte> Pack(const Words& words) {
  const size_t size = SizeOf(words.dtype);
  std::vector<std::byte> bytes(words.bits.size() * size);
  for (size_t i = 0; i < words.bits.size(); ++i) {
    std::memcpy(&bytes[i * size], &words.bits[i], size);
  }
  return bytes;
}

absl::StatusOr<Words> Download(const TensorView<>& tensor) {
  std::vector<std::byte> bytes(tensor.num_bytes());
  STRIDA_RETURN_IF_ERROR(tensor.ReadBytes(absl::MakeSpan(bytes)));
  Words words{tensor.dtype(), std::vector<uint64_t>(tensor.num_elements())};
  const size_t size = SizeOf(words.dtype);
  for (size_t i = 0; i < words.bits.size(); ++i) {
    std::memcpy(&words.bits[i], &bytes[i * size], size);
  }
  return words;
}

absl::Status Store(const Words& memory, const Layout& layout,
                   const Device& device, Operand& operand) {
  const std::vector<std::byte> bytes = Pack(memory);
  STRIDA_ASSIGN_OR_RETURN(const auto buffer,
                          device.Allocate(std::ssize(bytes)));
  STRIDA_ASSIGN_OR_RETURN(
      const TensorMut<> whole,
      WrapBuffer(buffer, Layout::Contiguous(memory.bits.size()), memory.dtype));
  STRIDA_ASSIGN_OR_RETURN(operand.tensor,
                          WrapBuffer(buffer, layout, memory.dtype));
  operand.buffer = whole;
  return whole.WriteBytes(bytes);
}

void Report(std::string_view label, std::string_view problem) {
  if (!problem.empty()) ADD_FAILURE() << label << ": " << problem;
}

DType DTypeOf(const std::variant<Array, Words>& data) {
  return std::visit([](const auto& held) { return held.dtype; }, data);
}

}  // namespace

// The seed is fixed so that a failure repeats.
// NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
Harness::Harness(const ConformanceTarget& target, Device device)
    : target_(target), device_(std::move(device)) {}

bool Harness::Supports(DType dtype) const {
  return std::ranges::count(target_.refused_dtypes, dtype) == 0;
}

std::vector<DType> Harness::Supported(absl::Span<const DType> dtypes) const {
  std::vector<DType> supported(dtypes.begin(), dtypes.end());
  std::erase_if(supported, [&](DType dtype) { return !Supports(dtype); });
  return supported;
}

Array Harness::Uniform(DType dtype, const Shape& shape, double low,
                       double high) {
  Array array = Array::Zeros(dtype, shape);
  for (double& value : array.values) {
    const double unit = static_cast<double>(random_() >> 11) * 0x1p-53;
    value = Rounded(low + (high - low) * unit, dtype);
  }
  return array;
}

Array Harness::Whole(DType dtype, const Shape& shape, double low, double high) {
  if (KindOf(dtype) < DTypeKind::kSigned) low = std::max(low, 0.0);
  Array array = Uniform(DType::kF64, shape, low, high + 1);
  array.dtype = dtype;
  for (double& value : array.values) value = Rounded(std::floor(value), dtype);
  return array;
}

Array Harness::Factors(DType dtype, const Shape& shape, double count) {
  Array array = Uniform(DType::kF64, shape, -count, count);
  array.dtype = dtype;
  for (double& value : array.values) {
    const bool negative = value < 0 && KindOf(dtype) != DTypeKind::kUnsigned;
    value = (std::abs(value) < 5 ? 2 : 1) * (negative ? -1 : 1);
  }
  return array;
}

Operand Harness::Upload(Array array, Arrangement arrangement) const {
  const DType dtype = array.dtype;
  const auto [layout, capacity] = Place(array.shape, arrangement);
  const std::vector<int64_t> offsets = Offsets(layout);
  Words memory{dtype, std::vector<uint64_t>(capacity, Sentinel(dtype))};
  for (size_t i = 0; i < offsets.size(); ++i) {
    memory.bits[offsets[i]] = Encode(array.values[i], dtype);
  }
  for (size_t i = 0; i < offsets.size(); ++i) {
    array.values[i] = Decode(memory.bits[offsets[i]], dtype).real();
  }
  Operand operand{.host = std::move(array)};
  ExpectOk("upload", Store(memory, layout, device_, operand));
  return operand;
}

Tensor<> Harness::Upload(const Words& words) const {
  absl::StatusOr<Tensor<>> tensor =
      FromBytes(Pack(words), words.bits.size(), words.dtype, device_);
  return ExpectOk("upload", tensor.status()) ? *std::move(tensor) : Tensor<>();
}

void Harness::Expect(absl::Span<const Check> checks) const {
  std::vector<const Check*> kept;
  std::vector<Expr> exprs;
  for (const Check& check : checks) {
    if (Supports(DTypeOf(check.expected)) &&
        ExpectOk(check.label, check.actual.status())) {
      kept.push_back(&check);
      exprs.push_back(check.actual);
    }
  }
  if (kept.empty()) return;
  const absl::StatusOr<std::vector<Tensor<>>> results = EvalAll(exprs);
  if (!ExpectOk(kept[0]->label, results.status())) return;
  for (size_t i = 0; i < kept.size(); ++i) {
    ExpectRead(kept[i]->label, (*results)[i], kept[i]->expected,
               kept[i]->inputs);
  }
}

void Harness::Expect(std::string label, Expr actual, Array expected) const {
  Expect({{std::move(label), std::move(actual), std::move(expected)}});
}

void Harness::ExpectAssigned(std::string_view label, const Expr& actual,
                             const Array& expected,
                             Arrangement arrangement) const {
  if (!Supports(expected.dtype) || !ExpectOk(label, actual.status()) ||
      !ExpectTrue(absl::StrCat(label, ": the result's type"),
                  actual.dtype() == expected.dtype &&
                      actual.shape() == expected.shape)) {
    return;
  }
  const DType dtype = expected.dtype;
  const auto [layout, capacity] = Place(expected.shape, arrangement);
  Operand out;
  absl::Status status =
      Store({dtype, std::vector<uint64_t>(capacity, Sentinel(dtype))}, layout,
            device_, out);
  if (status.ok()) status = Assign(out.tensor, actual);
  const std::string into = absl::StrCat(label, " into ", NameOf(arrangement));
  if (ExpectOk(into, status)) ExpectHolds(into, out, expected);
}

void Harness::ExpectHolds(std::string_view label, const Operand& operand,
                          const Array& expected) const {
  absl::StatusOr<Words> memory = Download(operand.buffer);
  if (!ExpectOk(label, memory.status())) return;
  const uint64_t sentinel = Sentinel(memory->dtype);
  Words elements{memory->dtype};
  for (const int64_t offset : Offsets(operand.tensor.layout())) {
    elements.bits.push_back(std::exchange(memory->bits[offset], sentinel));
  }
  Report(label,
         FirstDifference(elements, expected, target_.flushes_subnormals, {}));
  if (std::ranges::count(memory->bits, sentinel) != std::ssize(memory->bits)) {
    Report(label, "memory outside the output was written");
  }
}

void Harness::ExpectRead(std::string_view label, const TensorView<>& actual,
                         const std::variant<Array, Words>& expected,
                         const Inputs& inputs) const {
  const Array* array = std::get_if<Array>(&expected);
  const Words* words = std::get_if<Words>(&expected);
  const Shape shape = array != nullptr ? array->shape : words->bits.size();
  if (actual.dtype() != DTypeOf(expected) || actual.shape() != shape) {
    Report(label, absl::StrCat("is ", actual.dtype(), actual.shape(),
                               " instead of ", DTypeOf(expected), shape));
    return;
  }
  const absl::StatusOr<Words> got = Download(actual);
  if (!ExpectOk(label, got.status())) return;
  const bool flushes = target_.flushes_subnormals;
  Report(label, array != nullptr
                    ? FirstDifference(*got, *array, flushes, inputs)
                    : FirstDifference(*got, *words, flushes, inputs));
}

absl::Status Harness::Run(const Expr& expr) const {
  STRIDA_RETURN_IF_ERROR(Eval(expr).status());
  return device_.Wait();
}

bool Harness::ExpectOk(std::string_view label, const absl::Status& status) {
  if (!status.ok()) Report(label, status.ToString());
  return status.ok();
}

bool Harness::ExpectTrue(std::string_view label, bool condition) {
  if (!condition) Report(label, "is wrong");
  return condition;
}

void Harness::ExpectError(std::string_view label, const absl::Status& status,
                          absl::StatusCode code, std::string_view part) {
  if (status.code() == code && absl::StrContains(status.message(), part)) {
    return;
  }
  Report(label, absl::StrCat("gave ", status.ToString(), " instead of ",
                             absl::Status(code, part).ToString()));
}

void Harness::Skip(std::string_view reason) { GTEST_SKIP() << reason; }

std::string Label(std::string_view what, const Array& array,
                  Arrangement arrangement) {
  return absl::StrCat(what, " ", array.dtype, array.shape, " ",
                      NameOf(arrangement));
}

}  // namespace strida::conformance
