#ifndef STRIDA_DEVICE_CPU_CPU_DEVICE_H_
#define STRIDA_DEVICE_CPU_CPU_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/tensor/backend/device.h"

namespace strida {

// The process's shared CPU device, with the default options. Like any CPU
// device, it goes on working in the child of a fork().
Device CpuDevice();

struct CpuOptions {
  // The threads that work on one kernel, the caller's included: up to 1024, or
  // 0 for as many as the affinity mask and a container's CPU quota allow.
  // Results do not depend on it.
  int num_threads = 0;
  // The program's own pool, in place of `num_threads`.
  std::shared_ptr<ThreadPool> thread_pool = {};
  // The most freed memory, of tensors and of scratch, that is kept for reuse.
  int64_t buffer_cache_bytes = int64_t{1} << 30;
  // The most memory for faster layouts of the weights of Plans, which share
  // them. Weights beyond it are rearranged in each run, with the same results.
  int64_t packed_weight_bytes = int64_t{256} << 20;
  // One of CpuSimdTargets(), or empty for the best.
  std::string simd_target = {};
};

// A CPU device with its own threads and cache. It is not CpuDevice(): tensors
// move between the two only through To().
absl::StatusOr<Device> OpenCpuDevice(const CpuOptions& options);

// The instruction sets that are compiled in and that this machine runs, best
// first: {"AVX2", "SSE2"}, say.
std::vector<std::string> CpuSimdTargets();

}  // namespace strida

#endif  // STRIDA_DEVICE_CPU_CPU_DEVICE_H_
