#include "strida/serde/repr/elements.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida::internal {
namespace {

// As VisitWireType, with f16 and bf16 as themselves.
template <typename Visitor>
void VisitType(DType dtype, Visitor visit) {
  if (dtype == DType::kF16) return visit(Half{});
  if (dtype == DType::kBF16) return visit(BFloat16{});
  VisitWireType(dtype, visit);
}

// Every element widens exactly to one of three types, which spares a loop for
// each pair of dtypes.
template <typename T>
using Wide = std::conditional_t<
    std::is_same_v<T, uint64_t>, uint64_t,
    std::conditional_t<std::is_integral_v<T>, int64_t, double>>;

// False where burn panics.
template <typename From, typename To>
bool Narrow(From from, To& to) {
  if constexpr (std::is_same_v<To, bool>) {
    uint8_t byte = 0;
    const bool fits = Narrow(from, byte);
    to = byte != 0;
    return fits;
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_integral_v<From>) {
      if (!std::in_range<To>(from)) return false;
    } else {
      constexpr double kLimit = 2.0 * (To{1} << (Limits::digits - 1));
      if (!(std::trunc(from) >= Limits::min() && from < kLimit)) return false;
    }
    to = static_cast<To>(from);
  } else if constexpr (std::is_same_v<To, double>) {
    to = static_cast<double>(from);
  } else {
    to = static_cast<To>(static_cast<float>(from));  // f16 rounds twice.
  }
  return true;
}

// Returns how many it converted.
template <typename From>
size_t NarrowEach(const From* from, size_t count, DType dtype, char* to) {
  size_t i = 0;
  VisitType(dtype, [&]<typename To>(To value) {
    for (; i < count && Narrow(from[i], value); ++i)
      to = StoreNumber(to, value);
  });
  return i;
}

std::string ElementText(DType dtype, const std::byte* element) {
  std::string text;
  VisitType(dtype, [&]<typename T>(T) {
    using Shown = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    const auto value = static_cast<Shown>(LoadNumber<T>(element));
    if constexpr (std::is_same_v<T, bool>) {
      text = value ? "true" : "false";
    } else {
      char digits[32];
      text.assign(digits, std::to_chars(digits, std::end(digits), value).ptr);
    }
  });
  return text;
}

}  // namespace

void CopyCanonical(DType dtype, absl::Span<const std::byte> bytes, void* to) {
  if (dtype == DType::kBool) {
    std::transform(bytes.begin(), bytes.end(), static_cast<uint8_t*>(to),
                   [](std::byte byte) { return byte != std::byte{0}; });
  } else {
    std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(to));
  }
}

absl::Status ConvertElements(DType from_dtype, absl::Span<const std::byte> from,
                             DType to_dtype, void* to) {
  if (from_dtype == to_dtype) {
    CopyCanonical(from_dtype, from, to);
    return absl::OkStatus();
  }
  const size_t count = from.size() / SizeOf(from_dtype);
  size_t done = 0;
  VisitType(from_dtype, [&]<typename T>(T) {
    Wide<T> batch[512];
    for (bool fits = true; fits && done < count;) {
      const size_t size = std::min(count - done, std::size(batch));
      for (size_t i = 0; i < size; ++i) {
        batch[i] = static_cast<Wide<T>>(
            LoadNumber<T>(from.data() + (done + i) * sizeof(T)));
      }
      const size_t converted =
          NarrowEach(batch, size, to_dtype,
                     static_cast<char*>(to) + done * SizeOf(to_dtype));
      fits = converted == size;
      done += converted;
    }
  });
  if (done == count) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      "Convert: element ", done, " is ",
      ElementText(from_dtype, from.data() + done * SizeOf(from_dtype)),
      ", which does not fit ", to_dtype));
}

std::string ListElements(DType dtype, absl::Span<const std::byte> bytes) {
  constexpr size_t kMaxShown = 16;
  const size_t count = bytes.size() / SizeOf(dtype);
  std::string text = "[";
  for (size_t i = 0; i < std::min(count, kMaxShown); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ",
                    ElementText(dtype, bytes.data() + i * SizeOf(dtype)));
  }
  if (count > kMaxShown) {
    absl::StrAppend(&text, ", ... ", count - kMaxShown, " more");
  }
  return text + "]";
}

}  // namespace strida::internal
