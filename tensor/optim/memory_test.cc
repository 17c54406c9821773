// How much memory a step holds, and that a warm one asks for none.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/tests/allocation_count.h"
#include "strida/tensor/tests/forwarding_backend.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::optim {
namespace {

using enum DType;

// Takes the CPU's kernels, and runs none. It adds up the scratch memory.
class Meter final : public ForwardingBackend {
 public:
  explicit Meter(int64_t& scratch)
      : ForwardingBackend(CpuDevice()), scratch_(scratch) {}

  absl::StatusOr<std::shared_ptr<backend::Buffer>> AllocateScratch(
      int64_t size) override {
    scratch_ += size;
    return inner().Allocate(size);
  }
  absl::Status Write(backend::Binding, absl::Span<const std::byte>) override {
    return {};
  }
  absl::Status Read(backend::Binding, absl::Span<std::byte>) override {
    return {};
  }
  absl::Status Launch(const backend::PreparedKernel&,
                      absl::Span<const backend::Binding>,
                      absl::Span<const uint64_t>) override {
    return {};
  }

 private:
  int64_t& scratch_;
};

Expr Added(Parameters& model, const Shape& shape, const Device& device) {
  const std::string name = absl::StrCat(model.entries().size());
  STRIDA_RETURN_IF_ERROR(model.Add(
      name, RandomNormal(shape, kF32, device, model.entries().size()) / 9));
  return model[name];
}

Plan StepOf(Parameters& model, const Expr& x, const Expr& y) {
  const Expr loss = Mean(Square(y));
  return Must(Compile(
      {x}, {loss}, {.updates = Must(AdamW(model, GradientsOf(loss, model)))}));
}

// The scratch memory of a step, in arrays of `input`'s size.
double Held(const Shape& input,
            absl::FunctionRef<Expr(Parameters&, const Expr&)> forward) {
  int64_t scratch = 0;
  const Device device(std::make_unique<Meter>(scratch));
  Parameters model;
  const Expr x = Placeholder(input, kF32, device);
  const Plan step = StepOf(model, x, forward(model, x));
  scratch = 0;
  Must(step.Run({Must(Empty(input, kF32, device))}));
  return static_cast<double>(scratch) / 4 /
         static_cast<double>(input.num_elements());
}

Expr Layers(Parameters& model, Expr x, int count) {
  const int64_t width = x.shape()[1];
  for (int i = 0; i < count; ++i) {
    x = Tanh(MatMul(x, Transpose(Added(model, {width, width}, x.device()))) +
             Added(model, width, x.device()));
  }
  return x;
}

TEST(Memory, IsOneSavedValueForEachLayer) {
  const auto forward = [](Parameters& model, const Expr& x) {
    return Layers(model, x, 36);
  };
  EXPECT_LT(Held({1024, 32}, forward), 36 + 4);
  // Each weight is four arrays here.
  // Nor are all the gradients held, or the weights copied for their updates.
  EXPECT_LT(Held({32, 128}, forward), 36 + 4 * 4);
}

TEST(Memory, RecomputingKeepsOneValueForEachBlock) {
  const auto forward = [](Parameters& model, const Expr& input) {
    Expr x = input;
    for (int i = 0; i < 6; ++i)
      x = Recompute([&](const Expr& h) { return Layers(model, h, 6); }, x);
    return x;
  };
  EXPECT_LT(Held({1024, 32}, forward), 6 + 6 + 4);
}

TEST(Memory, OfAttentionIsInProportionToTheLength) {
  const auto forward = [](Parameters& model, const Expr& input) {
    Expr x = input;
    for (int i = 0; i < 3; ++i) {
      const auto projected = [&] {
        return MatMul(x, Added(model, {32, 32}, x.device()));
      };
      const Expr query = projected(), key = projected(), value = projected();
      x = x + ScaledDotProductAttention(query, key, value, {.causal = true});
    }
    return x;
  };
  // The scores alone would be 64 and 256 such arrays.
  EXPECT_LT(Held({4, 2048, 32}, forward), 40);
  EXPECT_LT(Held({4, 8192, 32}, forward), 40);
}

TEST(Memory, OfAttentionStaysSoWithSharedHeadsAndATrainedBias) {
  const auto forward = [](Parameters& model, const Expr& x) {
    const Expr key =
        MatMul(Slice(x, {Range(0, 1)}), Added(model, {32, 32}, x.device()));
    return ScaledDotProductAttention(
        x, key, 2 * key, {.mask = Added(model, x.shape()[1], x.device())});
  };
  EXPECT_LT(Held({4, 8192, 32}, forward), 25);
}

TEST(Memory, AWarmStepAllocatesNothing) {
  const Device cpu = CpuDevice();
  Parameters model;
  const Expr x = Placeholder({8, 3, 8, 8}, kF32, cpu);
  Expr y = MaxPool(
      Relu(Conv(x, Added(model, {4, 3, 3, 3}, cpu), {.padding = 1})), 2);
  y = Dropout(LayerNorm(ScaledDotProductAttention(y, y, y)), 0.1,
              StepCount(model));
  const Plan step = StepOf(model, x, Layers(model, Reshape(y, {8, -1}), 100));
  const std::vector<TensorView<>> inputs = {
      Must(Eval(RandomNormal(x.shape(), kF32, cpu, 1)))};
  std::vector<Tensor<>> loss = Must(step.Run(inputs));
  const std::vector<TensorMut<>> outputs = {loss[0]};
  absl::Status status = step.Run(inputs, outputs);
  const int64_t before = AllocationCount();
  for (int i = 0; i < 5; ++i) status.Update(step.Run(inputs, outputs));
  EXPECT_EQ(AllocationCount() - before, 0);
  EXPECT_GT(before, 0);
  EXPECT_TRUE(status.ok()) << status;
}

}  // namespace
}  // namespace strida::optim
