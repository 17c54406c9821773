#include "strida/tools/gpu_kit/measurements.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/testing/host_program.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tools/bench/workloads.h"
#include "vulkan/vulkan_core.h"

namespace strida::gpu_kit {
namespace {

// The best of three rounds' means, after a warm-up. A round queues `run` for
// about a tenth of a second and then waits once, as a program's loop would.
absl::StatusOr<double> Time(absl::FunctionRef<absl::Status()> run,
                            absl::FunctionRef<absl::Status()> wait) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0, count = 1; round < 5; ++round) {
    const absl::Time start = absl::Now();
    for (int i = 0; i < count; ++i) STRIDA_RETURN_IF_ERROR(run());
    STRIDA_RETURN_IF_ERROR(wait());
    const double mean = absl::ToDoubleSeconds(absl::Now() - start) / count;
    // The first round compiles, and the second finds the count.
    if (round > 0) best = std::min(best, mean);
    if (round > 0 && mean > 1) break;
    count = round == 0 ? 1 : static_cast<int>(std::clamp(0.1 / best, 1.0, 1e3));
  }
  return best;
}

absl::StatusOr<double> Error(const bench::Workload& workload,
                             bench::Inputs inputs) {
  std::vector<Tensor<>> copies;
  for (const Tensor<>& input : inputs) {
    STRIDA_ASSIGN_OR_RETURN(copies.emplace_back(), input.To(CpuDevice()));
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> result, Eval(workload.build(inputs)));
  const Expr expected = AsType(workload.build(copies), DType::kF32);
  const Expr difference =
      AsType(result.To(CpuDevice()), DType::kF32) - expected;
  STRIDA_ASSIGN_OR_RETURN(
      const auto error, Eval<float>(Max(Abs(difference)) / Max(Abs(expected))));
  return error.Item();
}

Expr Attend(bench::Inputs in) {
  return ScaledDotProductAttention(in[0], in[1], in[2]);
}
int64_t TwiceKeys(bench::Inputs in) { return 2 * in[1].shape()[2]; }

}  // namespace

std::vector<Row> Rows(bool small) {
  const int64_t side = small ? 1024 : 8192, count = side * side;
  const int64_t n = small ? 256 : 4096, images = small ? 1 : 64;
  const Shape stream = count, square = {side, side}, matrix = {n, n};
  const Shape rows = {count / 1024, 1024};
  const struct {
    std::string_view name, original;
    std::vector<Shape> shapes;
    DType dtype = DType::kF32;
  } table[] = {
      {"add_tiny", "add_16", {16, 16}},
      {"add", "add_4m", {stream, stream}},
      {"add_bias", "add_bias_4096x1024", {rows, 1024}},
      {"add_transposed", "add_transposed_2048", {square, square}},
      {"exp", "exp_4m", {stream}},
      {"fused_axpby", "fused_axpby_4m", {stream, stream, stream}},
      {"fused_gelu", "fused_gelu_4m", {stream}},
      {"fused_squared_error", "fused_squared_error_4m", {stream, stream}},
      {"cast_to_bf16", "cast_to_bf16_4m", {stream}},
      {"transpose_copy", "transpose_copy_2048", {square}},
      {"sum", "sum_16m", {stream}},
      {"sum_axis0", "sum_axis0_4096x1024", {rows}},
      {"sum_axis1", "sum_axis1_1mx4", {rows}},
      {"argmax_axis1", "argmax_axis1_4096x1024", {rows}},
      {"softmax", "softmax_4096x1024", {rows}},
      {"layer_norm", "layer_norm_4096x1024", {rows, 1024, 1024}},
      {"sort", "sort_1m", {Shape(count / 4)}},
      {"matmul_vector", "matmul_vector_4096", {square, side}},
      {"matmul", "matmul_1024", {matrix, matrix}},
      {"matmul_f16", "matmul_1024", {matrix, matrix}, DType::kF16},
      {"matmul_odd", "matmul_1024", {{n - 1, n - 1}, {n - 1, n - 1}}},
      {"matmul_small", "matmul_1024", {{n / 4, n / 4}, {n / 4, n / 4}}},
      {"matmul_batched",
       "matmul_batched_96x128x32x128",
       {{images * 16, 128, 64}, {images * 16, 64, 128}}},
      {"conv3x3",
       "conv3x3_pad1_1x64x56x56",
       {{images, 64, 56, 56}, {64, 64, 3, 3}}},
  };
  const std::vector<bench::Workload> originals = bench::Workloads();
  std::vector<Row> result;
  for (const auto& entry : table) {
    for (bench::Workload workload : originals) {
      if (workload.name != entry.original) continue;
      workload.name = entry.name;
      workload.shapes = entry.shapes;
      workload.dtype = entry.dtype;
      result.push_back({std::move(workload)});
    }
  }
  const Shape heads = {small ? 1 : 8, 16, n / 4, 64};
  const Shape cache = {32, n, 128};
  const auto running_sum = [](bench::Inputs in) {
    return CumulativeSum(in[0]);
  };
  result.push_back({{"cumulative_sum", {stream}, running_sum}});
  result.push_back({{"attention", {heads, heads, heads}, Attend, TwiceKeys}});
  result.push_back(
      {{"attention_1_query", {{32, 1, 128}, cache, cache}, Attend}});
  return result;
}

absl::Status Measure(const Device& device, Row& row) {
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> inputs,
                          bench::MakeInputs(row.workload, device));
  STRIDA_ASSIGN_OR_RETURN(
      row.seconds,
      Time([&] { return Eval(row.workload.build(inputs)).status(); },
           [&] { return device.Wait(); }));
  const Expr result = row.workload.build(inputs);
  const auto count = static_cast<double>(result.shape().num_elements());
  row.bytes = count * SizeOf(result.dtype());
  for (const Tensor<>& input : inputs) row.bytes += input.num_bytes();
  if (row.workload.depth)
    row.operations = 2 * count * row.workload.depth(inputs);
  STRIDA_ASSIGN_OR_RETURN(row.error, Error(row.workload, inputs));
  if (!(row.error <= (IsNarrowFloat(result.dtype()) ? 1e-2 : 1e-4))) {
    return absl::InternalError(
        absl::StrCat("differs from the CPU by a relative ", row.error));
  }
  return absl::OkStatus();
}

absl::StatusOr<double> CopyBandwidth(int device_index, int64_t bytes) {
  constexpr int kCopies = 8;
  vulkan::HostProgram program(16, {.index = device_index});
  STRIDA_ASSIGN_OR_RETURN(const Device device,
                          vulkan::Adopt(program.external()));
  STRIDA_ASSIGN_OR_RETURN(const auto buffer, device.Allocate(2 * bytes));
  STRIDA_ASSIGN_OR_RETURN(const auto range, vulkan::ExportBuffer(*buffer));
  program.Record([&](VkCommandBuffer commands) {
    const auto size = static_cast<VkDeviceSize>(bytes);
    const VkMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
        VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    for (VkDeviceSize i = 0; i < kCopies; ++i) {
      const VkBufferCopy region = {i % 2 * size, (i + 1) % 2 * size, size};
      program.context().vk.CmdCopyBuffer(commands, range.buffer, range.buffer,
                                         1, &region);
      program.context().vk.CmdPipelineBarrier(
          commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
          VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, nullptr, 0,
          nullptr);
    }
  });
  const auto copy = [&] {
    program.Submit();
    program.WaitIdle();
    return absl::OkStatus();
  };
  STRIDA_ASSIGN_OR_RETURN(const double seconds, Time(copy, absl::OkStatus));
  return 2.0 * kCopies * static_cast<double>(bytes) / seconds;
}

std::string MeasureTorch(const std::string& script, const std::string& device,
                         absl::Span<Row> rows) {
  const auto quote = [](const std::string& text) {
    return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
  };
  std::string command = absl::StrCat("timeout 90 python3 ", quote(script), " ",
                                     quote(device), " 2>/dev/null");
  for (const Row& row : rows) {
    absl::StrAppend(&command, " '", row.workload.name, " ", row.workload.dtype,
                    " ", absl::StrJoin(row.workload.shapes, " "), "'");
  }
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return "not run: no shell";
  std::string output(1 << 14, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  pclose(pipe);
  const std::vector<std::string> lines = absl::StrSplit(output, '\n');
  for (size_t i = 0; i < rows.size() && i + 1 < lines.size(); ++i) {
    double seconds = 0;
    if (absl::SimpleAtod(lines[i + 1], &seconds))
      rows[i].torch_seconds = seconds;
  }
  return lines[0].empty() ? "not run: python3 with PyTorch was not found"
                          : lines[0];
}

}  // namespace strida::gpu_kit
