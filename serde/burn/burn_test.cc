// testdata/saved.* are one module as burn 0.21 saved it, through
// `tools/checks/interop/rust/run.sh fixtures`. testdata/0.13.* are that
// release's form of record, written by Rust's encoders.

#include "strida/serde/burn/burn.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/burn/param_id.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

using absl_testing::IsOkAndHolds;
using test::Dump;
using test::FailsWith;
using test::OpenBytes;
using test::Rewrite;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string Fixture(std::string_view name) {
  return test::ReadFile(absl::StrCat("serde/burn/testdata/", name));
}

// In the order that the module declares them.
std::vector<std::string> SavedNames() {
  return {"conv.weight",     "conv.bias",         "norm.gamma",
          "norm.beta",       "norm.running_mean", "norm.running_var",
          "layers.0.weight", "layers.0.bias",     "layers.1.weight"};
}

// A JSON record around `item`.
absl::StatusOr<TensorFile> OpenItem(std::string_view item,
                                    std::string_view real = "f32",
                                    std::string_view integer = "i32",
                                    const ReadOptions& options = {}) {
  return OpenBytes(
      absl::StrCat(R"({"metadata":{"float":")", real, R"(","int":")", integer,
                   R"(","format":"","version":"","settings":""},"item":)", item,
                   "}"),
      "", options);
}

// Writes `entries`, with every byte of their data `fill`.
absl::StatusOr<std::string> Write(const std::vector<Entry>& entries,
                                  std::string_view name,
                                  std::string version = "", char fill = 1) {
  const auto dense = [&](size_t i) -> TensorView<> {
    const std::vector data(entries[i].num_bytes(),
                           static_cast<std::byte>(fill));
    return *FromBytes(data, entries[i].shape, entries[i].dtype, CpuDevice());
  };
  std::string bytes;
  absl::Status status = WriteTensors(
      Output::ToString(&bytes, name), {entries}, {dense},
      {.formats = DefaultFormats(), .burn_version = std::move(version)});
  if (!status.ok()) return status;
  return bytes;
}

Entry Dense(std::string name, DType dtype = DType::kF32, Shape shape = {2}) {
  return {.name = std::move(name), .dtype = dtype, .shape = std::move(shape)};
}

TEST(BurnTest, EveryFormOfAModuleReadsAlike) {
  const auto bin =
      OpenBurnBin(Input::FromString(Fixture("saved.bin")), SavedNames());
  ASSERT_TRUE(bin.ok()) << bin.status();
  EXPECT_EQ(bin->Find("conv.weight")->TypeString(), "f32[2,1,3,3]");
  EXPECT_EQ(bin->Find("layers.1.weight")->TypeString(), "f32[8,3]");
  for (const char* name : {"saved.mpk", "saved.mpk.gz", "saved.json",
                           "saved.json.gz", "saved.bpk"}) {
    SCOPED_TRACE(name);
    const auto file = OpenBytes(Fixture(name));  // Told by content alone.
    ASSERT_TRUE(file.ok()) << file.status();
    EXPECT_EQ(Dump(file), Dump(bin));
    EXPECT_TRUE(file->entries() == bin->entries());  // With their ids.
    EXPECT_TRUE(file->skipped().empty());
    EXPECT_FALSE(file->contents().is_flattened);
    test::ExpectSurvivesTruncation(Fixture(name), name);
  }
}

TEST(BurnTest, WritesWhatBurnWrites) {
  const std::string pack = Fixture("saved.bpk");
  EXPECT_THAT(Rewrite(*OpenBytes(pack), "x.bpk"), IsOkAndHolds(pack));
  // But for the constants, which a file of tensors does not know.
  const std::string record = Fixture("0.13.mpk");
  EXPECT_THAT(Rewrite(*OpenBytes(record), "x.mpk", {.burn_version = "0.13"}),
              IsOkAndHolds(absl::StrReplaceAll(
                  record, {{"0.13.2", "0.13.0"},
                           {"item\x83", "item\x81"},
                           {"\244bias\xc0\250constant\xc0", ""}})));
  const std::string current = Fixture("saved.mpk");
  const size_t conv_end = current.find("\xa6stride");
  const size_t conv_start = current.find("\xa6weight");
  EXPECT_THAT(Rewrite(*OpenBytes(current), "x.mpk"),
              IsOkAndHolds(testing::AllOf(
                  testing::StartsWith(current.substr(0, conv_start - 1)),
                  HasSubstr(current.substr(conv_start, conv_end - conv_start)),
                  HasSubstr("\xa6stride\x92\xc0\xc0"))));
}

TEST(BurnTest, ReadsDataSerialize) {
  const auto weight =
      IsOkAndHolds(ElementsAre("weight\tf32[1,2]\t0000803fcdccccbd"));
  EXPECT_THAT(Dump(OpenBytes(Fixture("0.13.mpk"))), weight);
  EXPECT_THAT(Dump(OpenBytes(Fixture("0.13.json"))), weight);
  EXPECT_THAT(
      Dump(OpenBurnBin(Input::FromString(Fixture("0.13.bin")), {"weight"})),
      weight);
  test::ExpectSurvivesTruncation(Fixture("0.13.mpk"), "x.mpk");

  // The values and the metadata tell the element type.
  EXPECT_THAT(Dump(OpenItem(R"([{"value":[1],"shape":[]},)"
                            R"({"shape":[2],"value":[1,0.5]},)"
                            R"({"value":[true],"shape":[1]}])")),
              IsOkAndHolds(ElementsAre("0\ti32[]\t01000000",
                                       "1\tf32[2]\t0000803f0000003f",
                                       "2\tbool[1]\t01")));
}

TEST(BurnTest, LetsTheCallerChooseWhereHalfPrecisionValuesCannot) {
  const auto open = [](std::optional<DType> element) {
    return OpenItem(R"({"a":{"value":[1,48128],"shape":[2]},)"
                    R"("b":{"value":[1,-1],"shape":[2]},)"
                    R"("c":{"value":[0,300],"shape":[2]}})",
                    "half::binary16::f16", "i16", {.element = element});
  };
  const auto file = open(std::nullopt);
  ABSL_EXPECT_OK(file->Load("a", CpuDevice()));
  EXPECT_THAT(file->Load("c", CpuDevice()),
              FailsWith("tensor 'c': it is f16 or i16[2]: before 0.14"));
  EXPECT_THAT(Dump(open(DType::kF32)), FailsWith("the element must be given"));
  for (const DType element : {DType::kF16, DType::kI16}) {
    EXPECT_THAT(Dump(open(element)),
                IsOkAndHolds(ElementsAre(
                    "a\tf16[2]\t010000bc", "b\ti16[2]\t0100ffff",
                    absl::StrCat("c\t", element, "[2]\t00002c01"))));
  }
  // Our own records of those releases need no choice.
  EXPECT_THAT(
      Dump(OpenBytes(*Write({Dense("a", DType::kF16)}, "x.mpk", "0.13"))),
      IsOkAndHolds(ElementsAre("a\tf16[2]\t01010101")));
}

// strida 0.1.0 wrote this from a record of burn 0.13, and kept its UUID.
TEST(BurnTest, MigratesAHalfPrecisionRecordAsTheChangelogSays) {
  const std::string stored = Fixture("strida-0.1.0-half.mpk");
  EXPECT_THAT(Dump(OpenBytes(stored)), FailsWith("it is f16 or i16[2]"));
  const auto file = OpenBytes(stored, "old.mpk", {.element = DType::kF16});
  ABSL_ASSERT_OK(file);
  const auto migrated = Rewrite(*file, "new.mpk");
  ABSL_ASSERT_OK(migrated);
  EXPECT_THAT(Dump(OpenBytes(*migrated)),
              IsOkAndHolds(ElementsAre("gamma\tf16[2]\t003c0040")));
}

TEST(BurnTest, LetsTheCallerChooseInAHalfPrecisionBinRecord) {
  const auto open = [](std::optional<DType> element) {
    return Dump(OpenBurnBin(
        Input::FromString("\3f16\3i16\12::record::\0060.13.2\1s"
                          "$551c4f75-15d5-40e3-85ea-2e087057371e\1\6\1\1"),
        {"a"}, {.element = element}));
  };
  EXPECT_THAT(open(std::nullopt), FailsWith("'a': it is f16 or i16[1]"));
  EXPECT_THAT(open(DType::kI16), IsOkAndHolds(ElementsAre("a\ti16[1]\t0300")));
  EXPECT_THAT(open(DType::kF16), IsOkAndHolds(ElementsAre("a\tf16[1]\t0600")));
}

TEST(BurnTest, TellsSkippedValuesApart) {
  const auto last = [](std::string_view item) {
    return OpenItem(item)->skipped().back().fingerprint;
  };
  std::string many = "[";
  for (int i = 0; i < 1100; ++i) many += R"("x",)";
  const std::string items[] = {
      "12",      "13",    "-12",  "12.5",           "true",
      R"("12")", "[1,2]", "[12]", many + R"("y"])", many + R"("z"])"};
  for (const std::string& a : items) {
    for (const std::string& b : items) {
      EXPECT_EQ(last(a) == last(" " + b), a == b) << a << " " << b;
    }
  }
}

TEST(BurnTest, SaysWhetherTheWriterWouldRebuildARecord) {
  const auto is_flattened = [](std::string_view item) {
    return OpenItem(
               absl::StrReplaceAll(
                   item,
                   {{"P", R"({"id":"","param":{"value":[1.0],"shape":[1]}})"}}))
        ->contents()
        .is_flattened;
  };
  EXPECT_FALSE(is_flattened(R"({"a":[null,{"b":P}],"c":null})"));
  for (const char* item : {R"({"a":{"value":[1.0],"shape":[1]}})",
                           R"({"a":[P,null]})", R"({"a":P,"b":[null]})",
                           R"({"a.b":P})", R"({"a\u002eb":{"\u0063de":P}})"}) {
    EXPECT_TRUE(is_flattened(item)) << item;
  }
}

TEST(BurnTest, FieldsMayHaveAnyNameAndOrder) {
  const auto file = OpenBytes(
      R"({"_b":null,"item":{"epoch":3,"param":{"value":[1.0],"shape":[1]},)"
      R"("q":{"bytes":[1],"shape":[9],"dtype":{"QFloat":{"level":"Tensor"}}},)"
      R"("value":{"param":{"dtype":{"Bool":"U8"},"shape":[1],"bytes":[1]},)"
      R"("id":"x"}},"metadata":{"float":"f32","format":"","int":"i32",)"
      R"("settings":"","version":"0.21.0"}})");
  ASSERT_TRUE(file.ok()) << file.status();
  std::vector<std::string> entries;
  for (const Entry& entry : file->entries()) {
    entries.push_back(absl::StrCat(entry.name, " ", entry.TypeString()));
  }
  EXPECT_THAT(entries,
              ElementsAre("param f32[1]", "q QFloat[9]", "value bool[1]"));
  EXPECT_THAT(file->skipped(), ElementsAre(testing::FieldsAre(
                                   "epoch", "number", testing::_, false)));
  EXPECT_EQ(file->metadata().at("version"), "0.21.0");
}

TEST(BurnTest, RefusesBadRecordsByName) {
  EXPECT_THAT(OpenItem(R"({"a":[{"bytes":[1],"shape":[2],"dtype":"U8"}]})"),
              FailsWith("item: 'a.0': u8[2]"));
  EXPECT_THAT(OpenItem(R"({"a":{"bytes":[1],"shape":[1]}})"),
              FailsWith("lacks its shape or dtype"));
  EXPECT_THAT(OpenItem(R"({"a":{"value":[1.0]}})"),
              FailsWith("lacks its shape or dtype"));
  EXPECT_THAT(OpenItem(R"({"id":"","param":{"value":[null],"shape":[1]}})"),
              FailsWith("NaN"));
  EXPECT_THAT(OpenItem(R"({"id":"","param":{"value":["1"],"shape":[1]}})"),
              FailsWith("expected a finite number"));
  EXPECT_THAT(OpenItem(std::string(200, '[')), FailsWith("nest more than"));
  EXPECT_THAT(OpenItem("{\"" + std::string(2000, 'x') + "\":1}"),
              FailsWith("longer than 1024"));
  EXPECT_THAT(OpenBytes("{}", "config.json"), FailsWith("not a burn record"));
  EXPECT_THAT(
      OpenBytes(Fixture("saved.mpk.gz"), "", {.max_decompressed_bytes = 999}),
      FailsWith("999"));
}

TEST(BurnTest, ABinRecordNeedsItsOrder) {
  const std::string bytes = Fixture("saved.bin");
  EXPECT_THAT(OpenBytes(bytes, "model.bin"), FailsWith("neither names nor"));
  EXPECT_THAT(OpenBurnBin(Input::FromString(bytes), {"a"}),
              FailsWith("has 9 parameters, but 1 names"));
  // The last byte is an absent bias.
  for (size_t size = 0; size + 1 < bytes.size(); ++size) {
    EXPECT_FALSE(
        OpenBurnBin(Input::FromString(bytes.substr(0, size)), SavedNames())
            .ok())
        << size;
  }
}

TEST(BurnTest, RoundTripsEveryDTypeForEveryRelease) {
  std::vector<Entry> entries = {
      Dense("list.2", DType::kF32, {}),
      Dense("list.0.weight", DType::kF32, {0, 1, 1, 1}), Dense("sparse.1000"),
      Dense("sparse.01")};
  for (int i = 0; i <= static_cast<int>(DType::kF64); ++i) {
    entries.push_back(Dense(absl::StrCat("t", i), static_cast<DType>(i), {3}));
  }
  const auto expected = Dump(OpenBytes(*Write(entries, "x.safetensors")));
  ASSERT_TRUE(expected.ok());
  for (const char* version : {"0.19", "0.20", "0.21", ""}) {
    for (const char* name : {"x.mpk", "x.bpk"}) {
      EXPECT_EQ(Dump(OpenBytes(*Write(entries, name, version))), expected)
          << name << " " << version;
    }
  }
  const std::vector flags = {Dense("a", DType::kBool)};
  EXPECT_THAT(Write(flags, "x.mpk"), IsOkAndHolds(HasSubstr("Native")));
  EXPECT_THAT(Write(flags, "x.bpk", "0.20"),
              IsOkAndHolds(Not(HasSubstr("Native"))));
}

TEST(BurnTest, TellsPackedFromAlignedEvenIfTheDataIsZero) {
  const std::vector entries = {Dense("a", DType::kU8, {256}),
                               Dense("b", DType::kU8, {256})};
  for (const char* version : {"0.19", "0.20"}) {
    const std::string bytes = *Write(entries, "x.bpk", version, 0);
    EXPECT_TRUE(OpenBytes(bytes).ok());
    for (size_t size = 1; size < bytes.size(); ++size) {
      EXPECT_FALSE(OpenBytes(bytes.substr(0, size)).ok()) << size;
    }
  }
}

TEST(BurnTest, RefusesWhatItCannotWrite) {
  EXPECT_THAT(Write({Dense("a", DType::kC64)}, "x.bpk"), FailsWith("hold c64"));
  EXPECT_THAT(Write({Dense("a", DType::kU16)}, "x.mpk", "0.15"),
              FailsWith("hold u16"));
  EXPECT_THAT(Write({Dense("a"), Dense("b", DType::kF16)}, "x.mpk", "0.13"),
              FailsWith("cannot hold f16"));
  EXPECT_THAT(Write({Dense("a"), Dense("a.b")}, "x.mpk"), FailsWith("clashes"));
  EXPECT_THAT(Write({Dense("a.b"), Dense("a")}, "x.mpk"), FailsWith("clashes"));
  EXPECT_THAT(Write({Dense("a..b")}, "x.mpk"), FailsWith("empty part"));
  EXPECT_THAT(Write({Dense("a", DType::kF32, {1 << 30})}, "x.mpk"),
              FailsWith("4 GiB"));
  EXPECT_THAT(Write({Dense("a")}, "x.bpk", "latest"),
              FailsWith("not a burn version"));
}

TEST(ParamIdTest, IsBase32OfLittleEndianBytes) {
  EXPECT_EQ(internal::FormatParamId(1), "0400000000000");
  EXPECT_EQ(internal::ParseParamId("vvvvvvvvvvvvu"), UINT64_MAX);
  EXPECT_EQ(internal::ParseParamId("0400000000"), 1);
  EXPECT_TRUE(internal::IsParamId("551c4f75-15d5-40e3-85ea-2e087057371e"));
  for (const char* bad : {"", "vvvvvvvvvvvvv", "layer1.weight"}) {
    EXPECT_FALSE(internal::IsParamId(bad)) << bad;
  }
}

}  // namespace
}  // namespace strida
