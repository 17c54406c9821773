#include "strida/serde/checkpoint.h"

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using optim::Parameters;
using ::testing::HasSubstr;
using enum DType;

Parameters NewModel() {
  Parameters model;
  const Device device = TestDevice();
  EXPECT_THAT(model.Add("in", RandomNormal({6, 8}, kF32, device, 1)), IsOk());
  EXPECT_THAT(model.Add("out", RandomNormal({8, 3}, kF32, device, 2)), IsOk());
  EXPECT_THAT(model.Add("frozen", RandomNormal(8, kF32, device, 3), false),
              IsOk());
  EXPECT_THAT(model.Add("mean", Zeros(8, kF32, device), false), IsOk());
  EXPECT_THAT(model.Add("variance", Ones(8, kF32, device), false), IsOk());
  return model;
}

// Its data, its dropout and its learning rate all follow the step count.
void Train(Parameters& model, int steps) {
  const Expr step = optim::StepCount(model);
  const Expr x = RandomNormal({16, 6}, kF32, TestDevice(), 2 * step);
  const auto [h, mean, variance] =
      TrainingBatchNorm(MatMul(x, model["in"]), model["mean"],
                        model["variance"], model["frozen"]);
  const Expr loss =
      optim::CrossEntropy(MatMul(Dropout(h, 0.2, 2 * step + 1), model["out"]),
                          ArgMax(Slice(x, {kAll, Range(0, 3)}), 1));
  std::vector<Assignment> updates = Must(
      optim::AdamW(model, optim::ClipByNorm(optim::GradientsOf(loss, model), 1),
                   {.learning_rate = 0.1 / AsType(step + 1, kF32)}));
  updates.push_back({Must(model.Mut("mean")), mean});
  updates.push_back({Must(model.Mut("variance")), variance});
  const Plan plan = Must(Compile({}, {}, {.updates = updates}));
  for (int i = 0; i < steps; ++i) ASSERT_THAT(plan.Run({}), IsOk());
}

using Contents = std::map<std::string, std::pair<bool, std::vector<std::byte>>>;
Contents ContentsOf(const Parameters& model) {
  Contents contents;
  for (const auto& [name, entry] : model.entries()) {
    std::vector<std::byte> bytes(entry.value.num_bytes());
    EXPECT_THAT(entry.value.ReadBytes(absl::MakeSpan(bytes)), IsOk());
    contents[name] = {entry.requires_grad, std::move(bytes)};
  }
  return contents;
}

TEST(Checkpoint, AResumedRunEqualsAnUnbrokenOne) {
  Parameters unbroken = NewModel(), first = NewModel();
  Train(unbroken, 9);
  Train(first, 4);
  ASSERT_NE(ContentsOf(first), ContentsOf(unbroken));
  for (const char* extension :
       {"safetensors", "pt", "npz", "gguf", "mpk", "bpk"}) {
    const std::string path =
        absl::StrCat(testing::TempDir(), "run.", extension);
    ASSERT_THAT(SaveCheckpoint(path, first), IsOk());
    Parameters resumed = Must(LoadParameters(path, TestDevice()));
    Train(resumed, 5);
    EXPECT_EQ(ContentsOf(resumed), ContentsOf(unbroken)) << extension;
  }
}

TEST(Checkpoint, AFileSaysWhatIsTrained) {
  Parameters model = NewModel();
  ASSERT_THAT(model.Add("count", Counting<int>(1), false), IsOk());
  Train(model, 1);
  for (const std::string extension : {"pt", "safetensors"}) {
    const std::string path = testing::TempDir() + "weights." + extension;
    ASSERT_THAT(SaveWeights(path, model), IsOk());
    const Parameters loaded = Must(LoadParameters(path, TestDevice()));
    EXPECT_EQ(loaded.entries().size(), 6);
    EXPECT_TRUE(loaded.entries().at("in").requires_grad);
    EXPECT_FALSE(loaded.entries().at("count").requires_grad);
    EXPECT_EQ(loaded.entries().at("frozen").requires_grad, extension != "pt");
  }
  EXPECT_THAT(ErrorOf(SaveCheckpoint(testing::TempDir() + "one.npy", model)),
              HasSubstr("npy"));
  EXPECT_THAT(ErrorOf(LoadParameters("absent.pt", TestDevice())),
              HasSubstr("absent.pt"));
}

}  // namespace
}  // namespace strida
