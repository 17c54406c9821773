#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_TUNER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_TUNER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/probes.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::vulkan::internal {

// Decides how each kernel runs on a device, by trying things there: which fast
// paths to trust, and which of a kernel's candidates is fastest. What it finds
// is kept in the disk cache. Thread-safe.
class Tuner {
 public:
  // The arguments, but for the options, outlive this. `capabilities` may change
  // only while no other thread uses this.
  Tuner(const Capabilities& capabilities, const Options& options,
        Pipelines& pipelines, Launcher& launcher);

  // As in backend::Backend.
  bool Supports(const backend::Kernel& kernel);
  void Anticipate(absl::Span<const backend::Kernel* const> kernels);
  // Without `quads`, for operands of any alignment.
  absl::StatusOr<Runnable> Build(const backend::Kernel& kernel,
                                 bool quads = true);

  // What has become of each fast path that has been asked for.
  std::vector<Property> Findings() const;
  void AddCounters(Counters& counters) const;

 private:
  // Its value is how the cache holds it.
  enum class Verdict : char {
    kUntested = 0,
    kKept = 'k',
    kWrong = 'w',
    kSlower = 's',
    kRefused = 'r'
  };
  // A kernel's candidates.
  struct Field {
    std::vector<Recipe> recipes;
    std::string question;  // Empty if there is nothing to choose.
  };

  Capabilities Current(bool quads) const;
  absl::StatusOr<Runnable> Compile(Recipe recipe);
  void Warm(absl::Span<const Recipe> recipes);

  // The best guess, once all the fast paths that it takes are trusted.
  absl::StatusOr<Recipe> TrustedRecipe(const backend::Kernel& kernel,
                                       bool quads);
  absl::Status Settle(FastPath path);
  absl::StatusOr<Verdict> Test(FastPath path, const Probe& probe);

  absl::StatusOr<Field> FieldOf(const backend::Kernel& kernel, bool quads);
  std::optional<size_t> KnownWinner(const Field& field);
  size_t Winner(const backend::Kernel& kernel, const Field& field);
  absl::StatusOr<size_t> Race(const backend::Kernel& kernel,
                              const Field& field);

  const Capabilities& capabilities_;
  const bool trusts_driver_;
  const bool tunes_;
  Pipelines& pipelines_;
  Launcher& launcher_;

  std::mutex trial_mutex_;  // So that trials do not disturb each other's times.
  absl::Duration budget_;   // What is left. Needs `trial_mutex_`.
  mutable std::mutex mutex_;
  std::array<Verdict, static_cast<size_t>(FastPath::kCount)> verdicts_ = {};
  absl::flat_hash_map<std::string, size_t> winners_;  // By question.
  std::atomic<int64_t> kernels_tuned_ = 0, paths_dropped_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_TUNER_H_
