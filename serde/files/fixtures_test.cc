// Every file that the real tools wrote: read, rewritten and damaged.

#include "strida/serde/testing/fixtures.h"

#include <string>
#include <thread>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/serde/tensor_file.h"

namespace strida::test {
namespace {

using ::absl_testing::IsOkAndHolds;

struct Fixture {
  const char* name;
  const char* rewritten;  // A name in a format that holds all of it.
};

class FixtureTest : public testing::TestWithParam<Fixture> {};

TEST_P(FixtureTest, ReadsAsItsWriterDoes) {
  EXPECT_THAT(Dump(OpenTensorFile(FixturePath(GetParam().name))),
              IsOkAndHolds(ExpectedDump(GetParam().name)));
}

TEST_P(FixtureTest, IsToldByContentBeforeExtension) {
  for (const char* name : {"", "x.npy", "x.NPZ", "x.safetensors", "x.pt"}) {
    EXPECT_THAT(Dump(OpenBytes(FixtureBytes(GetParam().name), name)),
                IsOkAndHolds(ExpectedDump(GetParam().name)))
        << name;
  }
}

TEST_P(FixtureTest, SurvivesRewriting) {
  const auto file = OpenTensorFile(FixturePath(GetParam().name));
  ABSL_ASSERT_OK(file);
  for (const bool compress : {false, true}) {
    const auto bytes =
        Rewrite(*file, GetParam().rewritten, {.compress = compress});
    ABSL_ASSERT_OK(bytes);
    EXPECT_THAT(Dump(OpenBytes(*bytes)),
                IsOkAndHolds(ExpectedDump(GetParam().name)));
  }
}

TEST_P(FixtureTest, IsReadByManyThreadsAtOnce) {
  const auto file = OpenTensorFile(FixturePath(GetParam().name));
  const auto read = [&] {
    EXPECT_THAT(Dump(file), IsOkAndHolds(ExpectedDump(GetParam().name)));
  };
  std::thread other(read);
  read();
  other.join();
}

TEST_P(FixtureTest, SurvivesTruncation) {
  ExpectSurvivesTruncation(FixtureBytes(GetParam().name), GetParam().name);
}

constexpr Fixture kFixtures[] = {
    {"v1.npy", "x.npy"},          {"v2_big_endian.npy", "x.NPY"},
    {"v3_fortran.npy", "x.npy"},  {"dtypes.npz", "x.npz"},
    {"deflated.npz", "x.npz"},    {"dtypes.safetensors", "x.pt"},
    {"dtypes.pt", "x.pt"},        {"views.pt", "x.safetensors"},
    {"sparse.pt", "x.pt"},        {"module.pt", "x.npz"},
    {"checkpoint.ckpt", "x.bin"}, {"legacy.pth", "x.pth"},
    {"bare.pt", "x.npy"},         {"script.ot", "x.safetensors"},
    {"wrapped.pt", "x.pt"},       {"keys.pt", "x.npz"},
    {"arrays2.pt", "x.npz"},      {"arrays5.pt", "x.npz"},
    {"tar.pth", "x.pt"},          {"no_crc.pt", "x.pt"},
};

INSTANTIATE_TEST_SUITE_P(All, FixtureTest, testing::ValuesIn(kFixtures),
                         [](const auto& info) {
                           return absl::StrReplaceAll(info.param.name,
                                                      {{".", "_"}});
                         });

}  // namespace
}  // namespace strida::test
