#ifndef STRIDA_DEVICE_VULKAN_OPTIONS_H_
#define STRIDA_DEVICE_VULKAN_OPTIONS_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace strida::vulkan {

struct Options {
  // Which of List()'s devices to open. They are ordered fastest kind first.
  int index = 0;

  // Where compiled shaders are kept between runs, or "" for nowhere. If unset,
  // $STRIDA_VULKAN_CACHE, or else strida/vulkan in the user's cache folder.
  // The least recently used are deleted once they take 256 MiB.
  std::optional<std::string> cache_directory = {};
  // A warmed cache that came with the program. It is only read.
  std::string shipped_cache_directory = {};

  // Whether the device times its kernels, to choose among their variants and to
  // drop fast paths that are not fast. If not, no choice depends on a clock. If
  // unset, it does unless $STRIDA_VULKAN_TUNE is 0.
  std::optional<bool> tune = {};
  // How long it may spend, in all, on variants that the caches have no choice
  // for. It ends the comparison that it has begun.
  absl::Duration tuning_budget = absl::Seconds(3);

  // For tests: takes all that the driver advertises, with no test on the
  // device.
  bool trust_driver = false;
  // For tests: uses no more than Vulkan guarantees. That is the smallest
  // limits, no optional feature, and no direct access to the device's memory.
  bool minimum_limits = false;
  // For tests: turns on the validation layer with synchronization validation,
  // and is given each warning and error, on any thread.
  std::function<void(std::string_view)> on_validation_message = {};
};

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_OPTIONS_H_
