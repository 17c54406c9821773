// Times opening a file, getting every tensor and adding up every byte.
// tools/checks/interop/python/benchmark.py runs it beside the formats' own
// libraries.
//
//   load_benchmark load|map FILE REPEATS
//
// Prints the sum, and then the seconds that each repeat took.

#include <chrono>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

// The sum of the 64-bit words, and of the bytes that are left over.
uint64_t Sum(absl::Span<const std::byte> bytes) {
  uint64_t sum = 0;
  const size_t whole = bytes.size() / 8 * 8;
  for (size_t i = 0; i < whole; i += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + i, 8);
    sum += word;
  }
  for (const std::byte byte : bytes.subspan(whole)) {
    sum += static_cast<uint64_t>(byte);
  }
  return sum;
}

absl::StatusOr<uint64_t> ReadAll(std::string_view path, bool map,
                                 const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file, OpenTensorFile(path));
  std::vector<TensorView<>> tensors;
  for (const Entry& entry : file.entries()) {
    if (map) {
      STRIDA_ASSIGN_OR_RETURN(tensors.emplace_back(),
                              file.Map(entry.name, device));
    } else {
      STRIDA_ASSIGN_OR_RETURN(tensors.emplace_back(),
                              file.Load(entry.name, device));
    }
  }
  uint64_t sum = 0;
  for (const TensorView<>& tensor : tensors) {
    STRIDA_RETURN_IF_ERROR(
        WithBytes(tensor, [&](absl::Span<const std::byte> bytes) {
          sum += Sum(bytes);
          return absl::OkStatus();
        }));
  }
  return sum;
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  int repeats = 0;
  if (args.size() != 3 || (args[0] != "load" && args[0] != "map") ||
      !absl::SimpleAtoi(args[2], &repeats)) {
    std::cerr << "usage: load_benchmark load|map FILE REPEATS\n";
    return 2;
  }
  const strida::Device cpu = strida::CpuDevice();
  for (int i = 0; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const auto sum = strida::ReadAll(args[1], args[0] == "map", cpu);
    const std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    if (!sum.ok()) {
      std::cerr << sum.status().message() << '\n';
      return 2;
    }
    if (i == 0) std::cout << *sum << '\n';
    std::cout << time.count() << '\n';
  }
  return 0;
}
