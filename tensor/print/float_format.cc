#include "strida/tensor/print/float_format.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida::internal {
namespace {

// The magnitude whole.fraction * 10^exponent.
struct Digits {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

// From printf's %e or %f, dropping the fraction's trailing zeros.
Digits Parse(std::string_view text) {
  Digits digits;
  if (const size_t e = text.find('e'); e != std::string_view::npos) {
    if (absl::SimpleAtoi(text.substr(e + 1), &digits.exponent)) {
      text = text.substr(0, e);
    }
  }
  const size_t point = text.find('.');
  digits.whole = text.substr(0, point);
  if (point != std::string_view::npos) {
    digits.fraction = text.substr(point + 1);
    digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  }
  return digits;
}

double Rounded(double value, DType dtype) {
  if (dtype == DType::kF16) return static_cast<double>(Half(value));
  return dtype == DType::kF32 ? static_cast<float>(value) : value;
}

// The fewest digits that read back as `magnitude`, with one before the point.
Digits Shortest(double magnitude, DType dtype) {
  if (dtype == DType::kF16) {
    for (int precision = 0;; ++precision) {
      // Above a power of two the gap doubles, so that rounding up may read back
      // when rounding to nearest does not.
      for (const double scale : {1.0, 1 + 0x1p-12}) {
        const std::string text =
            absl::StrFormat("%.*e", precision, magnitude * scale);
        double back = 0;
        if (absl::SimpleAtod(text, &back) &&
            Rounded(back, dtype) == magnitude) {
          return Parse(text);
        }
      }
    }
  }
  char text[32];
  constexpr auto kFormat = std::chars_format::scientific;
  const auto result =
      dtype == DType::kF32
          ? std::to_chars(text, std::end(text), static_cast<float>(magnitude),
                          kFormat)
          : std::to_chars(text, std::end(text), magnitude, kFormat);
  return Parse(std::string_view(text, result.ptr));
}

Digits WithoutExponent(const Digits& scientific) {
  std::string all = scientific.whole + scientific.fraction;
  if (scientific.exponent < 0) {
    return {"0", std::string(-scientific.exponent - 1, '0') + all};
  }
  const size_t point = static_cast<size_t>(scientific.exponent) + 1;
  if (all.size() < point) all.resize(point, '0');
  return {all.substr(0, point), all.substr(point)};
}

// The shortest digits, rounded if more than `precision` follow the point.
Digits AtMost(int precision, double magnitude, DType dtype, bool scientific) {
  Digits digits = Shortest(magnitude, dtype);
  if (!scientific) digits = WithoutExponent(digits);
  if (std::ssize(digits.fraction) <= precision) return digits;
  return Parse(scientific ? absl::StrFormat("%.*e", precision, magnitude)
                          : absl::StrFormat("%.*f", precision, magnitude));
}

std::string Exponent(int exponent, int width) {
  return absl::StrFormat("e%+0*d", width + 1, exponent);
}

// The magnitude from which a dtype's digits no longer reach the point.
double LargeMagnitude(DType dtype, double for_f64) {
  if (dtype == DType::kF64) return for_f64;
  return dtype == DType::kF32 ? 1e6 : 1e3;
}

bool NeedsExponents(absl::Span<const double> values, const FloatStyle& style) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  return most >= LargeMagnitude(style.dtype, 1e8) ||
         (!style.suppress_small && (least < Rounded(1e-4, style.dtype) ||
                                    Rounded(most / least, style.dtype) > 1000));
}

std::string_view Sign(double value, bool plus_sign) {
  if (std::signbit(value) && !std::isnan(value)) return "-";
  return plus_sign ? "+" : "";
}

std::string NotFinite(double value, bool plus_sign) {
  return absl::StrCat(Sign(value, plus_sign),
                      std::isnan(value) ? "nan" : "inf");
}

int Length(std::string_view text) { return static_cast<int>(text.size()); }

}  // namespace

std::vector<std::string> FormatAligned(absl::Span<const double> values,
                                       const FloatStyle& style) {
  const bool scientific = NeedsExponents(values, style);
  std::vector<Digits> digits(values.size());
  int whole_width = 0;
  int fraction_width = 0;
  int exponent_width = 2;
  int width = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) {
      width = std::max(width, Length(NotFinite(values[i], style.plus_sign)));
      continue;
    }
    digits[i] =
        AtMost(style.precision, std::abs(values[i]), style.dtype, scientific);
    digits[i].whole.insert(0, Sign(values[i], style.plus_sign));
    whole_width = std::max(whole_width, Length(digits[i].whole));
    fraction_width = std::max(fraction_width, Length(digits[i].fraction));
    if (std::abs(digits[i].exponent) >= 100) exponent_width = 3;
  }
  width = std::max(width, whole_width + 1 + fraction_width +
                              (scientific ? 2 + exponent_width : 0));

  std::vector<std::string> words;
  words.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    Digits& number = digits[i];
    std::string word;
    if (!std::isfinite(values[i])) {
      word = NotFinite(values[i], style.plus_sign);
    } else if (scientific) {
      // Further digits are the value's own, not zeros.
      if (Length(number.fraction) < fraction_width) {
        number =
            Parse(absl::StrFormat("%.*e", fraction_width, std::abs(values[i])));
        number.whole.insert(0, Sign(values[i], style.plus_sign));
        number.fraction.resize(fraction_width, '0');
      }
      word = absl::StrCat(number.whole, ".", number.fraction,
                          Exponent(number.exponent, exponent_width));
    } else {
      word = absl::StrFormat("%s.%-*s", number.whole, fraction_width,
                             number.fraction);
    }
    words.push_back(absl::StrFormat("%*s", width, word));
  }
  return words;
}

std::string FormatShortest(double value, DType dtype) {
  if (!std::isfinite(value)) return NotFinite(value, /*plus_sign=*/false);
  const double magnitude = std::abs(value);
  const bool scientific =
      value != 0 &&
      (magnitude < 1e-4 || magnitude >= LargeMagnitude(dtype, 1e16));
  Digits digits = Shortest(magnitude, dtype);
  if (!scientific) digits = WithoutExponent(digits);
  return absl::StrCat(Sign(value, /*plus_sign=*/false), digits.whole,
                      digits.fraction.empty() ? "" : ".", digits.fraction,
                      scientific ? Exponent(digits.exponent, 2) : "");
}

}  // namespace strida::internal
