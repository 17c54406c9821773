#include "strida/tensor/core/scalar.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida {
namespace {

bool IsSigned(DType dtype) { return KindOf(dtype) == DTypeKind::kSigned; }

uint64_t LargestInteger(DType dtype) {
  return ~uint64_t{0} >> (64 - BitWidth(dtype) + (IsSigned(dtype) ? 1 : 0));
}

uint64_t Saturate(double value, DType dtype) {
  const uint64_t largest = LargestInteger(dtype);
  const auto limit = static_cast<double>(largest);
  if (std::isnan(value)) return 0;
  if (value >= limit) return largest;
  if (value >= 0) return static_cast<uint64_t>(value);
  if (!IsSigned(dtype)) return 0;
  if (value <= -limit - 1) return ~largest;
  return static_cast<uint64_t>(static_cast<int64_t>(value));
}

// An integer as a double that rounds to a narrower float as the integer would:
// low bits that may not fit are folded into one that does.
double RoundToOdd(uint64_t bits, bool negative) {
  uint64_t magnitude = negative ? 0 - bits : bits;
  if (magnitude >> 53 != 0 && magnitude % 2048 != 0) {
    magnitude = magnitude / 2048 * 2048 | 2048;
  }
  return static_cast<double>(magnitude) * (negative ? -1 : 1);
}

}  // namespace

bool Scalar::FitsIn(DType dtype) const {
  if (!is_integral() || !IsInteger(dtype)) return true;
  if (!is_negative_integer()) return integer_ <= LargestInteger(dtype);
  return IsSigned(dtype) && ~integer_ <= LargestInteger(dtype);
}

uint64_t Scalar::BitsAs(DType dtype) const {
  switch (dtype) {
    case DType::kBool:
      return real_ != 0 || imag_ != 0 ? 1 : 0;
    case DType::kF16:
      return Half(real_).bits();
    case DType::kBF16:
      return BFloat16(is_integral()
                          ? RoundToOdd(integer_, is_negative_integer())
                          : real_)
          .bits();
    case DType::kF32:
      // Going through `real_` would round a wide integer twice.
      return std::bit_cast<uint32_t>(
          !is_integral() ? static_cast<float>(real_)
          : is_negative_integer()
              ? static_cast<float>(static_cast<int64_t>(integer_))
              : static_cast<float>(integer_));
    case DType::kF64:
      return std::bit_cast<uint64_t>(real_);
    default:
      return (is_integral() ? integer_ : Saturate(real_, dtype)) &
             ~uint64_t{0} >> (64 - 8 * SizeOf(dtype));
  }
}

std::string Scalar::ToString() const {
  if (kind_ == DTypeKind::kBool) return integer_ != 0 ? "true" : "false";
  if (is_negative_integer())
    return absl::StrCat(static_cast<int64_t>(integer_));
  if (is_integral()) return absl::StrCat(integer_);
  if (kind_ == DTypeKind::kFloat) return absl::StrCat(real_);
  return absl::StrCat(real_, std::signbit(imag_) ? "" : "+", imag_, "j");
}

}  // namespace strida
