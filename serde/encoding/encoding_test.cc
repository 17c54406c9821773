#include "strida/serde/encoding/encoding.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace strida::serde {
namespace {

using absl_testing::IsOkAndHolds;
using absl_testing::StatusIs;
using testing::HasSubstr;

// A caller's own type.
struct Message {
  std::vector<int16_t> values;
  std::optional<float> scale;
  std::map<std::string, std::string> notes;

  void EncodeTo(Encoder& encoder) const {
    encoder.BeginStruct(3);
    encoder.Field("values");
    encoder.Elements(values);
    encoder.Field("scale");
    scale ? encoder.Some() : encoder.None();
    if (scale) encoder.Number(*scale);
    encoder.Field("notes");
    encoder.BeginMap(notes.size());
    for (const auto& [key, note] : notes) {
      encoder.Key(key);
      encoder.String(note);
    }
    encoder.EndMap();
    encoder.EndStruct();
  }
  void DecodeFrom(Decoder& decoder) {
    decoder.Struct({"values", "scale", "notes"}, [&](size_t field) {
      if (field == 0) decoder.Elements(values);
      if (field == 1 && decoder.Some()) scale = decoder.Number<float>();
      if (field != 2) return;
      decoder.Map([&](std::string_view key) {
        std::string& note = notes[std::string(key)];
        note = decoder.String();
      });
    });
  }
  friend bool operator==(const Message&, const Message&) = default;
};

std::string Unhex(std::string_view hex) {
  std::string bytes;
  EXPECT_TRUE(absl::HexStringToBytes(hex, &bytes));
  return bytes;
}

auto FailsWith(const std::string& text) {
  return StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr(text));
}

TEST(EncodingTest, RoundTripsInsideALargerMessage) {
  Message large = {{}, 0.1F, {{"a\"\\\n\x01", "\xc3\xa9"}, {"", ""}}};
  large.notes["long"] = std::string(70'000, 'x');
  for (int i = INT16_MIN; i <= INT16_MAX; ++i) {
    large.values.push_back(static_cast<int16_t>(i));
  }
  for (const Encoding* encoding : kEncodings) {
    SCOPED_TRACE(encoding->name);
    std::string bytes;
    ASSERT_TRUE(EncodeAppend(bytes, large, *encoding).ok());
    const size_t size = bytes.size();
    ASSERT_TRUE(EncodeAppend(bytes, Message(), *encoding).ok());

    const auto first = DecodePrefix<Message>(bytes, *encoding);
    ASSERT_TRUE(first.ok()) << first.status();
    EXPECT_TRUE(first->value == large);
    EXPECT_EQ(first->size, size);
    EXPECT_THAT(Decode<Message>(bytes.substr(size), *encoding),
                IsOkAndHolds(Message()));
    EXPECT_THAT(Decode<Message>(bytes, *encoding).status(),
                FailsWith("bytes follow"));
  }
}

TEST(EncodingTest, StreamsInPiecesAndStopsAtAnError) {
  const Message message = {std::vector<int16_t>(100'000, 1000)};
  int calls = 0;
  const auto full = [&](std::string_view piece) {
    EXPECT_LE(piece.size(), OutputBuffer::kBufferSize);
    return ++calls < 3 ? absl::OkStatus() : absl::DataLossError("full");
  };
  EXPECT_THAT(EncodeWith(kJson, full,
                         [&](Encoder& encoder) { message.EncodeTo(encoder); }),
              StatusIs(absl::StatusCode::kDataLoss));
  EXPECT_EQ(calls, 3);
}

TEST(EncodingTest, AnErrorLeavesTheMessageAsItWas) {
  std::string bytes = "head";
  Message message = {std::vector<int16_t>(10'000),
                     std::numeric_limits<float>::infinity()};
  EXPECT_THAT(EncodeAppend(bytes, message, kJson), FailsWith("infinity"));
  message.notes["\xff"] = "";
  EXPECT_THAT(EncodeAppend(bytes, message, kCbor), FailsWith("not UTF-8"));
  EXPECT_EQ(bytes, "head");
}

TEST(EncodingTest, ReadsWhatOtherWritersChoose) {
  const Message expected = {{1, -2}, 3.0F};
  for (const char* json :
       {R"({"notes":{},"x":[{"y":-1e3},"\ud83d\ude00",null,true],"scale":3,)"
        R"("v\u0061lues":[1,-2]})",
        "\xef\xbb\xbf [ [ 1 ,\r\n\t-2 ] , 30E-1 , { } ] \n"}) {
    EXPECT_THAT(Decode<Message>(json, kJson), IsOkAndHolds(expected)) << json;
  }
  // Integers wider than they need be, and an integer or an f64 for an f32.
  for (const char* hex : {"9392cd0001d3fffffffffffffffe0380",
                          "dc000392d001d0fecb4008000000000000de0000"}) {
    EXPECT_THAT(Decode<Message>(Unhex(hex), kMsgpack), IsOkAndHolds(expected));
  }
  // Indefinite lengths.
  EXPECT_THAT(Decode<Message>(Unhex("9f9f0121fff94200bfffff"), kCbor),
              IsOkAndHolds(expected));
}

TEST(EncodingTest, AKeyOutlastsItsValue) {
  std::string seen;
  const auto read = [&](Decoder& decoder) {
    decoder.Map([&](std::string_view key) {
      const std::string value(decoder.String());
      seen.append(key).append("=").append(value).append(";");
    });
  };
  const std::string text(500, 'x');
  ASSERT_TRUE(DecodeWith(kJson,
                         R"({"\u0061":"\u0062","\u0063":"\n)" + text + "\"}",
                         read)
                  .ok());
  EXPECT_EQ(seen, "a=b;c=\n" + text + ";");
}

TEST(EncodingTest, NamesTheCauseAndThePlace) {
  const struct {
    const Encoding& encoding;
    std::string bytes;
    std::string error;
  } cases[] = {
      {kJson, "{\"values\":\n[1,40000]}",
       "values: expected an integer that fits i16, found '40000' (at line 2, "
       "column 4)"},
      {kJson, R"({"values":[1,]})", "expected an integer"},
      {kJson, R"({"values":[1 2]})", "expected ',' or ']'"},
      {kJson, R"({"values":[],"values":[]})", "'values' is repeated"},
      {kJson, R"({"values":[],"notes":{}})", "'scale' is missing"},
      {kJson, R"({"values":[],})", "expected a string"},
      {kJson, R"([[],null,{},1])", "only the fields values, scale, notes"},
      {kJson, R"([[],NaN,{}])", "found 'NaN'"},
      {kJson, R"({"\ud800":1})", "bad escape"},
      {kJson, "\xff\xfe{", "UTF-16"},
      {kJson, "{\"x\":" + std::string(100'000, '['), "nest more than 128"},
      {kMsgpack, "\x81\xa1x" + std::string(100'000, '\x91'), "nest more than"},
      {kMsgpack, Unhex("9391ca3f800000c080"), "found a float (at byte 2)"},
      {kMsgpack, Unhex("93ddffffffff00"), "ends too early"},
      {kMsgpack, Unhex("9390cb7fe000000000000080"), "fits f32"},
      {kMsgpack, Unhex("9390c081a1ffa0"), "not UTF-8"},
      {kCbor, Unhex("839bffffffffffffffff00"), "ends too early"},
      {kCbor, Unhex("83813bffffffffffffffff"), "fits i16"},
      {kBincode1, Unhex("0000000000000080"), "ends too early"},
      {kBincode2, Unhex("01fc00000100"), "fits i16"},
      {kBincode2, Unhex("000200"), "expected a bool"},
  };
  for (const auto& [encoding, bytes, error] : cases) {
    EXPECT_THAT(Decode<Message>(bytes, encoding).status(), FailsWith(error));
  }
}

}  // namespace
}  // namespace strida::serde
