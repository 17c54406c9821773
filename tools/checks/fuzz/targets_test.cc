// That the targets reach every parser, and notice a parser's faults.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/onnx/formats.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/checks/fuzz/framing.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::Contains;
using ::testing::HasSubstr;

// run.sh's -max_len, to which libFuzzer cuts a seed without a word.
constexpr size_t kMaxSeedBytes = 16384;

TEST(TargetsTest, SeedsLoadInEveryFormat) {
  FormatsLoaded().clear();
  for (const Target& target : Targets()) {
    for (const std::string& seed : target.seeds()) {
      EXPECT_LE(seed.size(), kMaxSeedBytes) << target.name;
      ABSL_EXPECT_OK(target.check(seed)) << target.name;
    }
  }
  for (const Format* format : onnx::WithOnnxFormats(AnyFormat().formats)) {
    EXPECT_THAT(FormatsLoaded(), Contains(format->name));
  }
}

TEST(TargetsTest, TheWrittenModelsRun) {
  const Target runtime = RuntimeTarget();
  const std::vector<std::string> seeds = runtime.seeds();
  const std::vector<std::string> texts =
      absl::StrSplit(ReadFile("tools/checks/fuzz/models.txt"), "\n\n");
  ASSERT_GT(seeds.size(), texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    EXPECT_THAT(runtime.check(seeds[i]), IsOkAndHolds(true)) << texts[i];
  }
}

TEST(TargetsTest, ALooseSeedStillLoadsWhenItsSizeOrCrcChanges) {
  std::string header =
      LoosenHeader(ReadFile("serde/testing/data/dtypes.safetensors"), {0, 8});
  header.insert(header.find(':', 8), " ");
  EXPECT_THAT(SafetensorsTarget().check(header), IsOkAndHolds(true));

  std::string zip = LoosenZip(ReadFile("serde/testing/data/deflated.npz"));
  zip.back() ^= 1;
  EXPECT_THAT(NumpyTarget().check(zip), IsOkAndHolds(true));
}

// Gives what it is told to, whatever the entry says.
class FakeReader : public TensorReader {
 public:
  using Data = absl::StatusOr<std::vector<uint8_t>>;
  FakeReader(Data loaded, Data mapped)
      : loaded_(std::move(loaded)), mapped_(std::move(mapped)) {}

  absl::StatusOr<Tensor<>> Load(size_t, const Device& device) const override {
    return Make(loaded_, device);
  }
  absl::StatusOr<TensorView<>> Map(size_t,
                                   const Device& device) const override {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, Make(mapped_, device));
    return tensor.View();
  }

 private:
  static absl::StatusOr<Tensor<>> Make(const Data& data, const Device& device) {
    STRIDA_RETURN_IF_ERROR(data.status());
    return AsArray(*data, -1, device);
  }

  Data loaded_;
  Data mapped_;
};

// The verdict on a file that lists one u8[2].
Verdict CheckFake(const FakeReader::Data& loaded,
                  const FakeReader::Data& mapped) {
  const Format format = {.name = "fake"};
  return CheckFile(
      TensorFile::FromOpened("x", format,
                             {{.entries = {{.name = "a", .shape = {2}}}},
                              std::make_unique<FakeReader>(loaded, mapped)}));
}

auto IsFault(const std::string& text) {
  return StatusIs(absl::StatusCode::kInternal, HasSubstr(text));
}

TEST(TargetsTest, NoticeAReaderThatBreaksAPromise) {
  const std::vector<uint8_t> good = {1, 2};
  const std::vector<uint8_t> other = {1, 3};
  const std::vector<uint8_t> longer = {1, 2, 3};
  const absl::Status refusal = absl::InvalidArgumentError("cut short");
  EXPECT_THAT(CheckFake(good, good), IsOkAndHolds(true));
  EXPECT_THAT(CheckFake(refusal, refusal), IsOkAndHolds(false));
  EXPECT_THAT(CheckFake(good, other), IsFault("Load and Map differ"));
  EXPECT_THAT(CheckFake(good, refusal), IsFault("only Map fails"));
  EXPECT_THAT(CheckFake(longer, longer), IsFault("does not fit its entry"));
  EXPECT_THAT(CheckFake(absl::InternalError("a bug"), good), IsFault("a bug"));
  EXPECT_THAT(Refused(absl::InvalidArgumentError("\x1b[2J")),
              IsFault("not printable"));
}

}  // namespace
}  // namespace strida::fuzz
