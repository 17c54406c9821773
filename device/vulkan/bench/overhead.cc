// What the backend costs over Vulkan used by hand, on the same memory, and what
// fusion gains. Each figure is the median of rounds that take turns. Exits with
// 1 if a target is missed.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/device/vulkan/bench/plain_shader.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/testing/host_program.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

constexpr uint32_t kCount = 1 << 22;  // Of each of the arrays a, b and c.
constexpr int kRounds = 15;

constexpr std::string_view kAdd = R"(
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < n) c.at[i] = a.at[i] + b.at[i];
})";
constexpr std::string_view kAxpby = R"(
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < n) c.at[i] = 2 * a.at[i] + a.at[i] * b.at[i] - 1;
})";
// A group sums `n` elements.
constexpr std::string_view kSumRows = R"(
shared float sums[256];
void main() {
  uint thread = gl_LocalInvocationID.x;
  float sum = 0;
  for (uint i = thread; i < n; i += 256) sum += a.at[gl_WorkGroupID.x * n + i];
  sums[thread] = sum;
  for (uint step = 128; step > 0; step /= 2) {
    barrier();
    if (thread < step) sums[thread] += sums[thread + step];
  }
  if (thread == 0) c.at[gl_WorkGroupID.x] = sums[0];
})";
// A thread sums one column of 1024, which has `n` rows.
constexpr std::string_view kSumColumns = R"(
void main() {
  float sum = 0;
  for (uint i = 0; i < n; ++i) sum += a.at[i * 1024 + gl_GlobalInvocationID.x];
  c.at[gl_GlobalInvocationID.x] = sum;
})";

using Timed = absl::FunctionRef<absl::Duration()>;

absl::Duration TimeOf(absl::FunctionRef<void()> work) {
  const absl::Time start = absl::Now();
  work();
  return absl::Now() - start;
}

class Bench {
 public:
  Bench()
      : program_(3 * kCount * sizeof(float), {}),
        gpu_(Must(Adopt(program_.external()))),
        buffer_(Must(ImportBuffer(
            gpu_, {program_.buffer(), 0, 3 * kCount * sizeof(float)}))),
        address_(program_.context().AddressOf(program_.buffer())) {
    // Whole numbers, so that every order of summing gives the same.
    for (uint32_t i = 0; i < 2 * kCount; ++i) program_.mapped()[i] = i % 3;
  }

  bool Run() {
    absl::PrintF("%s\n%-34s %12s %12s %7s %7s\n", gpu_.info().description, "",
                 "strida", "baseline", "ratio", "target");
    const Expr a = Array(0, kCount), b = Array(1, kCount);
    const Expr rows = Array(0, {4096, 1024});
    Kernel("a + b", a + b, kAdd, kCount, kCount / 256);
    Kernel("2 * a + a * b - 1", 2 * a + a * b - 1, kAxpby, kCount,
           kCount / 256);
    Kernel("sum of all", Sum(a), kSumRows, kCount / 256, 256, /*folds=*/true);
    Kernel("sum of each row", Sum(rows, 1), kSumRows, 1024, 4096);
    Kernel("sum of each column", Sum(rows, 0), kSumColumns, 4096, 4);
    Fusion();
    Recording();
    Replay();
    return all_met_;
  }

 private:
  TensorMut<> Array(int64_t number, const Shape& shape) const {
    Layout layout = Layout::Contiguous(shape);
    layout.offset = number * kCount;
    return Must(WrapBuffer(buffer_, layout, DType::kF32));
  }
  uint64_t Address(uint64_t number) const {
    return address_ + number * kCount * sizeof(float);
  }

  void Compare(std::string_view name, Timed ours, Timed baseline, double most) {
    std::vector<absl::Duration> times[2];
    for (int round = 0; round < kRounds; ++round) {
      times[0].push_back(ours());
      times[1].push_back(baseline());
    }
    double medians[2];
    for (const int i : {0, 1}) {
      absl::c_sort(times[i]);
      medians[i] = absl::ToDoubleMicroseconds(times[i][kRounds / 2]);
    }
    const double ratio = medians[0] / medians[1];
    all_met_ &= ratio <= most;
    absl::PrintF("%-34s %9.1f us %9.1f us %7.2f %7.2f%s\n", name, medians[0],
                 medians[1], ratio, most, ratio <= most ? "" : "  missed");
  }

  // If the plain shader `folds`, a second dispatch sums the first one's
  // results.
  void Kernel(std::string_view name, const Expr& expr, std::string_view body,
              uint32_t n, uint32_t groups, bool folds = false) {
    const PlainShader shader(program_, body);
    program_.Record([&](VkCommandBuffer commands) {
      shader.Bind(commands);
      shader.Dispatch(commands, {Address(0), Address(1), Address(2), n},
                      groups);
      if (!folds) return;
      shader.Barrier(commands);
      shader.Dispatch(commands, {Address(2), 0, Address(2), groups}, 1);
    });
    const TensorMut<> out = Array(2, expr.shape());
    const auto ours = [&] {
      ABSL_CHECK_OK(Assign(out, expr));
      ABSL_CHECK_OK(gpu_.Wait());
    };
    const auto plain = [&] {
      program_.Submit();
      program_.WaitIdle();
    };
    plain();
    const std::vector<float> expected = Must(out.ToVector<float>());
    std::fill_n(program_.mapped() + 2 * kCount, kCount, -7.0F);
    ours();
    ABSL_CHECK(Must(out.ToVector<float>()) == expected) << name;
    Compare(
        name, [&] { return TimeOf(ours); }, [&] { return TimeOf(plain); }, 1.1);
  }

  void Fusion() {
    const auto chain = [&](bool fused) {
      Expr x = Array(0, kCount);
      for (int i = 0; i < 10; ++i) {
        x = i % 2 == 0 ? x * 1.5 : x + 0.25;
        if (!fused || i == 9) x = Must(Eval(x));
      }
      ABSL_CHECK_OK(gpu_.Wait());
    };
    Compare(
        "ten operators, fused against not",
        [&] { return TimeOf([&] { chain(true); }); },
        [&] { return TimeOf([&] { chain(false); }); }, 0.25);
  }

  // The time is that of the launches that fill a batch of 64, so that neither
  // side submits.
  void Recording() {
    constexpr int kUntimed = 8 + 16 + 32 + 1, kTimed = 63, kSize = 16;
    const auto run = [&](const auto& launch) {
      for (int i = 0; i < kUntimed; ++i) launch(i);
      return TimeOf([&] {
        for (int i = kUntimed; i < kUntimed + kTimed; ++i) launch(i);
      });
    };
    backend::Backend& backend = *gpu_.backend();
    const backend::Operand dense = {DType::kF32, {1}};
    const auto kernel = Must(backend.Prepare(
        backend::MapKernel{{kSize},
                           {{{backend::Op::kInput, DType::kF32, {}, 0},
                             {backend::Op::kInput, DType::kF32, {}, 1},
                             {backend::Op::kAdd, DType::kF32, {0, 1}}},
                            {2}},
                           {dense, dense},
                           {dense}}));
    const auto ours = [&] {
      const absl::Duration time = run([&](int64_t i) {
        ABSL_CHECK_OK(
            backend.Launch(*kernel,
                           {{buffer_.get(), 0},
                            {buffer_.get(), 4 * kCount},
                            {buffer_.get(), 8 * kCount + 8 * kSize * i}},
                           {}));
      });
      ABSL_CHECK_OK(gpu_.Wait());
      return time;
    };
    const PlainShader shader(program_, kAdd);
    const auto raw = [&] {
      absl::Duration time;
      program_.Record([&](VkCommandBuffer commands) {
        shader.Bind(commands);
        time = run([&](int i) {
          shader.Dispatch(
              commands,
              {Address(0), Address(1), Address(2) + 8 * kSize * i, kSize}, 1);
        });
      });
      program_.Submit();
      program_.WaitIdle();
      return time;
    };
    Compare("recording 63 dispatches", ours, raw, 5);
  }

  // The host's time for a warm run that is submitted, with new addresses.
  void Replay() {
    const auto timer = [&](int kernels) {
      const Expr x = Placeholder(16, DType::kF32, gpu_);
      Expr y = x;
      for (int i = 0; i < kernels; i += 2) y = y - Max(y);
      return [this, plan = Must(Compile({x}, {y})), run = 0]() mutable {
        const TensorMut<> in = Array(run++ % 2, 16), out = Array(2, 16);
        const absl::Duration time = TimeOf([&] {
          ABSL_CHECK_OK(plan.Run({in}, {out}));
          ABSL_CHECK_OK(gpu_.Flush());
        });
        ABSL_CHECK_OK(gpu_.Wait());
        return time;
      };
    };
    auto many = timer(2000), few = timer(20);
    Compare("a plan of 2,000 kernels against 20", std::ref(many), std::ref(few),
            2);
  }

  HostProgram program_;
  Device gpu_;
  std::shared_ptr<backend::Buffer> buffer_;
  uint64_t address_;
  bool all_met_ = true;
};

}  // namespace
}  // namespace strida::vulkan

int main() { return strida::vulkan::Bench().Run() ? 0 : 1; }
