#include "strida/tensor/print/element_format.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/print/float_format.h"
#include "strida/tensor/print/host_elements.h"

namespace strida::internal {
namespace {

// NumPy's float type for a float, or for the parts of a complex number.
DType PrintedAs(DType dtype) {
  if (dtype == DType::kC128) return DType::kF64;
  return dtype == DType::kC64 || dtype == DType::kBF16 ? DType::kF32 : dtype;
}

std::vector<std::string> FormatIntegral(const HostElements& elements) {
  std::vector<std::string> words(elements.size());
  size_t width = elements.dtype() == DType::kBool ? 5 : 0;
  for (int64_t i = 0; i < elements.size(); ++i) {
    words[i] = FormatElement(elements, i);
    width = std::max(width, words[i].size());
  }
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

}  // namespace

std::vector<std::string> FormatElements(const HostElements& elements,
                                        int precision, bool suppress_small) {
  if (KindOf(elements.dtype()) < DTypeKind::kFloat) {
    return FormatIntegral(elements);
  }
  FloatStyle style{PrintedAs(elements.dtype()), precision, suppress_small,
                   /*plus_sign=*/false};
  std::vector<double> parts(elements.size());
  for (int64_t i = 0; i < elements.size(); ++i) parts[i] = elements[i].real();
  std::vector<std::string> words = FormatAligned(parts, style);
  if (!IsComplex(elements.dtype())) return words;

  style.plus_sign = true;
  for (int64_t i = 0; i < elements.size(); ++i) parts[i] = elements[i].imag();
  const std::vector<std::string> imaginary = FormatAligned(parts, style);
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] += imaginary[i];
    words[i].insert(words[i].find_last_not_of(' ') + 1, "j");
  }
  return words;
}

std::string FormatElement(const HostElements& elements, int64_t i) {
  const Scalar value = elements[i];
  if (value.kind() == DTypeKind::kBool) {
    return value.real() != 0 ? "True" : "False";
  }
  if (value.kind() < DTypeKind::kFloat) return value.ToString();

  const DType dtype = PrintedAs(elements.dtype());
  std::string real = FormatShortest(value.real(), dtype);
  if (value.kind() == DTypeKind::kFloat) {
    const bool whole = real.find_first_of(".en") == std::string::npos;
    return whole ? real + ".0" : real;
  }
  const std::string imag = FormatShortest(value.imag(), dtype);
  if (real == "0") return imag + "j";
  return absl::StrCat("(", real, imag[0] == '-' ? "" : "+", imag, "j)");
}

}  // namespace strida::internal
