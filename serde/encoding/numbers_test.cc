// The printing and parsing of numbers, against the standard library's.

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "strida/serde/encoding/parse_number.h"
#include "strida/serde/encoding/powers_of_ten.h"
#include "strida/serde/encoding/print_number.h"

namespace strida::internal {
namespace {

template <typename T>
std::string Print(T value) {
  char text[64];
  if constexpr (std::is_floating_point_v<T>) {
    return {text, PrintFloat(text, value, PowersOfTen::Get())};
  } else if constexpr (std::is_signed_v<T>) {
    return {text, PrintSigned(text, value)};
  } else {
    return {text, PrintUnsigned(text, value)};
  }
}

// Nothing unless all of `text` is a T. Near the end of the input other code
// runs, so this also parses it with more text behind.
template <typename T>
std::optional<T> Parse(std::string_view text) {
  std::optional<T> results[2];
  for (const int padded : {0, 1}) {
    const std::string input = absl::StrCat(text, padded ? ",12345678" : "");
    const char* const end = input.data() + input.size();
    T value{};
    const char* after = nullptr;
    if constexpr (std::is_floating_point_v<T>) {
      after = ParseFloat(input.data(), end, value, PowersOfTen::Get());
    } else {
      after = ParseInteger(input.data(), end, value);
    }
    if (after == input.data() + text.size()) results[padded] = value;
  }
  EXPECT_EQ(results[0], results[1]) << text;
  return results[0];
}

std::string SignificantDigits(std::string text) {
  text = text.substr(0, text.find('e'));
  std::erase(text, '.');
  text.erase(0, text.find_first_not_of("-0"));
  return text.substr(0, text.find_last_not_of('0') + 1);
}

template <typename T, typename Bits>
void CheckFloat(Bits bits) {
  const auto value = std::bit_cast<T>(bits);
  if (!std::isfinite(value)) return;
  char expected[32];
  char* const end = std::to_chars(expected, std::end(expected), value,
                                  std::chars_format::scientific)
                        .ptr;
  const std::string text = Print(value);
  ASSERT_EQ(SignificantDigits(text), SignificantDigits({expected, end}));
  ASSERT_EQ(std::bit_cast<Bits>(Parse<T>(text).value_or(NAN)), bits) << text;
}

template <typename T, typename Bits>
void CheckFloats() {
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  std::mt19937_64 random(1);
  for (Bits exponent = 0; exponent < 2 * std::numeric_limits<T>::max_exponent;
       ++exponent) {
    for (const int step : {-1, 0, 1}) {
      CheckFloat<T>(static_cast<Bits>((exponent << kFractionBits) + step));
    }
  }
  for (Bits i = 0; i < 10'000 && !testing::Test::HasFailure(); ++i) {
    CheckFloat<T>(i);
    CheckFloat<T>(static_cast<Bits>(random()));
    CheckFloat<T>(
        std::bit_cast<Bits>(static_cast<T>(random() >> i % 64) / 1000));
  }
}

TEST(NumbersTest, FloatsHaveTheShortestDigitsAndReadBack) {
  CheckFloats<float, uint32_t>();
  CheckFloats<double, uint64_t>();
}

TEST(NumbersTest, FloatsAreLaidOutAsSerdeJsonDoes) {
  EXPECT_EQ(Print(-0.0F), "-0.0");
  EXPECT_EQ(Print(1.0F), "1.0");
  EXPECT_EQ(Print(-12.5F), "-12.5");
  EXPECT_EQ(Print(1e12F), "1000000000000.0");
  EXPECT_EQ(Print(1.5e13F), "1.5e+13");
  EXPECT_EQ(Print(1e-6F), "0.000001");
  EXPECT_EQ(Print(1e-7F), "1e-7");
  EXPECT_EQ(Print(1e15), "1000000000000000.0");
  EXPECT_EQ(Print(1e16), "1e+16");
  EXPECT_EQ(Print(1.25e-5), "0.0000125");
  EXPECT_EQ(Print(1e-6), "1e-6");
  EXPECT_EQ(Print(-2.2250738585072014e-308), "-2.2250738585072014e-308");
}

TEST(NumbersTest, AnyDecimalIsRoundedOnce) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 10'000; ++i) {
    const std::string text =
        absl::StrCat(random() >> i % 65 % 64, ".", std::string(i % 3, '0'),
                     random() >> random() % 64, "e", i % 41 - 28);
    ASSERT_EQ(Parse<double>(text), std::stod(text)) << text;
    ASSERT_EQ(Parse<float>(text), std::stof(text)) << text;
  }
  // Ties, and what would be one after rounding to a double.
  EXPECT_EQ(Parse<float>("16777217"), 16777216.0F);
  EXPECT_EQ(Parse<float>("16777219"), 16777220.0F);
  EXPECT_EQ(Parse<float>("16777217.0000000001"), 16777218.0F);
  EXPECT_EQ(Parse<double>("9007199254740993"), 9007199254740992.0);
  EXPECT_EQ(Parse<double>("0.00000000000000000000000"), 0.0);
  EXPECT_EQ(Parse<double>("1E-99999999999999999999"), 0.0);
  for (const char* bad : {"", "-", "+1", "01", "1.", ".5", "1e", "1e+", "1e39",
                          "NaN", "0x10", "1e18446744073709551616"}) {
    EXPECT_EQ(Parse<float>(bad), std::nullopt) << bad;
  }
}

TEST(NumbersTest, Integers) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t bits =
        i < 40 ? kSmallPowersOfTen[i / 2] - i % 2 : random() >> i % 64;
    const auto negated = static_cast<int64_t>(0 - bits);
    ASSERT_EQ(Print(bits), absl::StrCat(bits));
    ASSERT_EQ(Print(negated), absl::StrCat(negated));
    ASSERT_EQ(Parse<uint64_t>(Print(bits)), bits);
    ASSERT_EQ(Parse<int64_t>(Print(negated)), negated);
  }
  EXPECT_EQ(Parse<int64_t>(Print(INT64_MIN)), INT64_MIN);
  EXPECT_EQ(Parse<int64_t>("9223372036854775808"), std::nullopt);
  EXPECT_EQ(Parse<uint64_t>("18446744073709551616"), std::nullopt);
  EXPECT_EQ(Parse<int8_t>("-128"), -128);
  for (const char* bad : {"", "-", "128", "-129", "01", "1.0", "1e1", "+1"}) {
    EXPECT_EQ(Parse<int8_t>(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(Parse<uint8_t>("-1"), std::nullopt);
}

}  // namespace
}  // namespace strida::internal
