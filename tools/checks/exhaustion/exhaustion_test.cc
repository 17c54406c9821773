// Fails each allocation of tensor memory in turn. Every one must give a Status,
// leak nothing, and leave the device and what it holds as usable as before.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/checkpoint.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/tests/forwarding_backend.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using Buffer = std::shared_ptr<backend::Buffer>;

struct Ledger {
  int64_t held() const {
    return absl::c_count_if(buffers,
                            [](const auto& x) { return !x.expired(); });
  }

  int64_t until_failure = -1;  // Never, if it is negative.
  std::vector<std::weak_ptr<backend::Buffer>> buffers;
};

// The CPU, with memory that runs out when the ledger says.
class Rationed final : public ForwardingBackend {
 public:
  explicit Rationed(Ledger& ledger)
      : ForwardingBackend(CpuDevice()), ledger_(ledger) {}

  absl::StatusOr<Buffer> Allocate(int64_t size) override {
    if (ledger_.until_failure-- == 0)
      return absl::ResourceExhaustedError("rationed");
    STRIDA_ASSIGN_OR_RETURN(Buffer buffer, inner().Allocate(size));
    ledger_.buffers.emplace_back(buffer);
    return buffer;
  }

 private:
  Ledger& ledger_;
};

class Exhaustion : public testing::Test {
 protected:
  using Numbers = absl::StatusOr<std::vector<float>>;

  static Numbers Read(const Expr& x) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<float> tensor,
                            Eval<float>(AsType(x, DType::kF32)));
    return tensor.ToVector();
  }

  // Runs `job` with one allocation failing, and says whether it got that far.
  bool Fails(int allocation, absl::FunctionRef<absl::Status()> job) {
    ledger_.until_failure = allocation;
    const absl::Status status = job();
    const bool has_failed = std::exchange(ledger_.until_failure, -1) < 0;
    EXPECT_THAT(status,
                StatusIs(has_failed ? absl::StatusCode::kResourceExhausted
                                    : absl::StatusCode::kOk))
        << allocation;
    return has_failed;
  }

  // `job` keeps nothing, and allocates at least `least` times.
  void ExpectSurvives(int least, absl::FunctionRef<Numbers()> job) {
    const std::vector<float> wanted = Must(job());
    const int64_t held = ledger_.held();
    int failures = 0;
    for (; Fails(failures, [&] { return job().status(); }); ++failures) {
      ASSERT_EQ(ledger_.held(), held) << failures;
      ASSERT_EQ(Must(job()), wanted) << failures;
    }
    EXPECT_GE(failures, least);
  }

  static absl::StatusOr<Plan> CompileStep(optim::Parameters& model,
                                          const Device& device) {
    STRIDA_RETURN_IF_ERROR(
        model.Add("conv", RandomNormal({4, 1, 3, 3}, DType::kF32, device, 1)));
    STRIDA_RETURN_IF_ERROR(
        model.Add("fc", RandomNormal({36, 3}, DType::kF32, device, 2)));
    const Expr x = RandomNormal({5, 1, 8, 8}, DType::kF32, device,
                                optim::StepCount(model));
    const Expr features =
        Reshape(MaxPool(Relu(Conv(x, model["conv"])), 2), {5, -1});
    const Expr loss = optim::CrossEntropy(MatMul(features, model["fc"]),
                                          Arange(5, DType::kI64, device) % 3);
    STRIDA_ASSIGN_OR_RETURN(
        const auto updates,
        optim::AdamW(model, optim::GradientsOf(loss, model)));
    return Compile({}, {loss}, {.updates = updates});
  }

  Ledger ledger_;
  const Device device_{std::make_unique<Rationed>(ledger_)};
};

TEST_F(Exhaustion, InALoad) {
  for (const char* extension :
       {"safetensors", "npz", "pt", "gguf", "mpk", "bpk"}) {
    const std::string path =
        absl::StrCat(testing::TempDir(), "exhaustion.", extension);
    const Tensor<> x =
        Must(Eval(RandomNormal({3, 40}, DType::kF32, CpuDevice(), 1)));
    ASSERT_THAT(SaveTensors(path, {{"a", x}, {"b", x.Transpose()}}), IsOk());
    ExpectSurvives(4, [&]() -> Numbers {
      STRIDA_ASSIGN_OR_RETURN(const auto model, LoadParameters(path, device_));
      return Read(MatMul(model["a"], model["b"]));
    });
  }
}

TEST_F(Exhaustion, InLoadingSparseAndQuantizedTensors) {
  const TensorFile sparse =
      Must(OpenTensorFile("serde/testing/data/sparse.pt"));
  ExpectSurvives(4, [&]() -> Numbers {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor x,
                            sparse.LoadSparse("csr", device_));
    return Read(ToDense(x));
  });
  const TensorFile blocks =
      Must(OpenTensorFile("serde/gguf/testdata/blocks.gguf"));
  ExpectSurvives(2, [&]() -> Numbers {
    STRIDA_ASSIGN_OR_RETURN(const QuantizedTensor x,
                            LoadQuantized(blocks, "Q4_K", device_));
    return Read(MatMul(Ones({3, 512}, DType::kF32, device_), Transpose(x)));
  });
}

TEST_F(Exhaustion, ASessionWhoseFirstRunFailsRunsAgain) {
  const Tensor<> pixels =
      Must(LoadTensor("examples/digits/pixels.npy", device_));
  const auto load = [&] {
    return Must(onnx::Session::Load("examples/digits/model.onnx", device_));
  };
  const auto run = [&](const onnx::Session& session) -> Numbers {
    STRIDA_ASSIGN_OR_RETURN(onnx::Values outputs,
                            session.Run({{"pixels", pixels}}));
    return Read(outputs["probabilities"].tensor());
  };
  const std::vector<float> wanted = Must(run(load()));
  int failures = 0;
  for (;; ++failures) {
    const onnx::Session session = load();
    if (!Fails(failures, [&] { return run(session).status(); })) break;
    ASSERT_EQ(Must(run(session)), wanted) << failures;
  }
  EXPECT_GE(failures, 2);
}

TEST_F(Exhaustion, InLoadingAndRunningAModel) {
  ExpectSurvives(6, [&]() -> Numbers {
    STRIDA_ASSIGN_OR_RETURN(
        const auto session,
        onnx::Session::Load("examples/digits/model.onnx", device_));
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> pixels,
                            LoadTensor("examples/digits/pixels.npy", device_));
    STRIDA_ASSIGN_OR_RETURN(onnx::Values outputs,
                            session.Run({{"pixels", pixels}}));
    return Read(outputs["probabilities"].tensor());
  });
}

TEST_F(Exhaustion, InPlanningAndTraining) {
  ExpectSurvives(15, [&]() -> Numbers {
    optim::Parameters model;
    STRIDA_ASSIGN_OR_RETURN(const Plan step, CompileStep(model, device_));
    for (int i = 0; i < 2; ++i) STRIDA_RETURN_IF_ERROR(step.Run({}).status());
    return Read(model["conv"]);
  });
}

TEST_F(Exhaustion, AStepThatFailsUpdatesNothing) {
  optim::Parameters failing, sound;
  const Plan step = Must(CompileStep(failing, device_));
  const int64_t held = ledger_.held();
  int failures = 0;
  for (; Fails(failures, [&] { return step.Run({}).status(); }); ++failures) {
    ASSERT_EQ(ledger_.held(), held) << failures;
  }
  EXPECT_GT(failures, 5);
  ASSERT_THAT(Must(CompileStep(sound, device_)).Run({}), IsOk());
  for (const auto& [name, entry] : sound.entries()) {
    EXPECT_EQ(Must(Read(failing[name])), Must(Read(entry.value))) << name;
  }
}

}  // namespace
}  // namespace strida
