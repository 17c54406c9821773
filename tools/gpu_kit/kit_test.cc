#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tests/forwarding_backend.h"
#include "strida/tools/gpu_kit/kernels.h"
#include "strida/tools/gpu_kit/language_model.h"
#include "strida/tools/gpu_kit/networks.h"
#include "strida/tools/gpu_kit/report.h"
#include "strida/tools/gpu_kit/short_form.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

enum class Fault : uint8_t { kNone, kHalvesSums, kRefusesProducts, kZeros };

// The CPU, passing for a device with memory of its own.
class FaultyBackend final : public ForwardingBackend {
 public:
  explicit FaultyBackend(Fault fault)
      : ForwardingBackend(OpenCpuDevice({.num_threads = 1}).value()),
        fault_(fault) {}

  const DeviceInfo& info() const override { return info_; }
  absl::Status Write(backend::Binding to,
                     absl::Span<const std::byte> data) override {
    if (fault_ != Fault::kZeros) return inner().Write(to, data);
    return inner().Write(to, std::vector<std::byte>(data.size()));
  }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    const auto* product = std::get_if<backend::MatMulKernel>(&kernel);
    if (product == nullptr) return inner().Prepare(kernel);
    if (fault_ == Fault::kRefusesProducts)
      return absl::InternalError("refused");
    backend::MatMulKernel changed = *product;
    if (fault_ == Fault::kHalvesSums) changed.k /= 2;
    return inner().Prepare(changed);
  }

 private:
  const Fault fault_;
  const DeviceInfo info_ = {"faulty", "software"};
};

Device DeviceWith(Fault fault) {
  return Device(std::make_unique<FaultyBackend>(fault));
}

TEST(Workloads, PassOnASoundDeviceAndNotOnOneThatLosesUploads) {
  std::vector<Workload> workloads = {RandomLlm(true, Size::kTiny),
                                     RandomLlm(false, Size::kTiny)};
  for (const auto list : {MainKernels, OtherKernels, Networks}) {
    for (Workload& workload : list(Size::kTiny)) {
      workloads.push_back(std::move(workload));
    }
  }
  for (const Fault fault : {Fault::kNone, Fault::kZeros}) {
    const Device device = DeviceWith(fault);
    for (const Workload& workload : workloads) {
      const auto rows = workload.measure(device, CpuDevice());
      ABSL_ASSERT_OK(rows) << workload.name;
      ASSERT_FALSE(rows->empty());
      for (const Row& row : *rows) {
        EXPECT_EQ(row.is_wrong(), fault != Fault::kNone)
            << row.name << " " << row.error;
        EXPECT_GT(row.work / row.seconds.best, 0) << row.name;
      }
    }
  }
}

// Those of the published models: ResNet-50's 25,557,032 less the 26,560 scales
// of its batch normalizations, and BERT's 108,891,648 without a pooler less its
// 2 segments and the 384 positions that are not used.
TEST(Networks, HaveTheRealOnesWeights) {
  for (const auto& [architecture, expected] :
       {std::pair(Architecture::kResNet, 25'557'032 - 26'560),
        std::pair(Architecture::kBert, 108'891'648 - 386 * 768),
        std::pair(Architecture::kVit, 86'567'656)}) {
    const Network network = Network::Of(architecture, 2, Size::kFull);
    const DType input =
        architecture == Architecture::kBert ? DType::kI32 : DType::kF32;
    int64_t count = 0;
    const Expr y =
        network.Forward(Placeholder(network.input, input, CpuDevice()),
                        [&](const Shape& shape, double, double) {
                          count += shape.num_elements();
                          return Zeros(shape, DType::kF32, CpuDevice());
                        });
    ABSL_EXPECT_OK(y.status());
    EXPECT_EQ(count, expected);
  }
}

class ShortForm : public testing::Test {
 protected:
  absl::StatusOr<bool> Run(Fault fault) {
    const Device device = DeviceWith(fault);
    Report report(out_, device);
    return RunShortForm(device, report);
  }

  std::ostringstream out_;
};

TEST_F(ShortForm, NamesWrongResults) {
  EXPECT_THAT(Run(Fault::kHalvesSums), IsOkAndHolds(false));
  EXPECT_THAT(out_.str(), ContainsRegex("\nmatmul_f16 [^\n]* WRONG: "));
  EXPECT_THAT(out_.str(), ContainsRegex("\nadd [^\n]* GB/s\n"));
  EXPECT_THAT(out_.str(), HasSubstr("not a GPU's times"));
}

TEST_F(ShortForm, GoesOnAfterAnErrorAndGivesIt) {
  EXPECT_THAT(Run(Fault::kRefusesProducts),
              StatusIs(absl::StatusCode::kInternal, "matmul: refused"));
  EXPECT_THAT(out_.str(), ContainsRegex("\nmatmul +FAILED: refused\n"));
  EXPECT_THAT(out_.str(), ContainsRegex("\nsoftmax [^\n]* GB/s\n"));
}

TEST(Report, JudgesAimsOnlyIfAsked) {
  std::ostringstream out;
  Report report(out, CpuDevice());
  Row row = {.name = "x",
             .seconds = {1, 0.5},
             .work = 1e9,
             .peers = {{kCopy, 0.9}, {kTorch, 2}, {kLlamaCpp, 1}}};
  row.Compare(kCopy, 0.4);
  row.Compare(kTorch, 1.5);
  report.Add(row);
  EXPECT_THAT(out.str(), Not(ContainsRegex(": met|MISSED")));
  report.Add(row, /*judges=*/true);
  EXPECT_THAT(out.str(),
              HasSubstr("2.0 GB/s  0.80x copy (aim 0.9x: MISSED), 3.00x "
                        "PyTorch (aim 2x: met), (aim 1x llama.cpp)\n"));
  row.error = NAN;
  report.Add(row);
  EXPECT_EQ(report.wrong(), 1);
}

}  // namespace
}  // namespace strida::gpu_kit
