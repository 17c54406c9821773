#ifndef STRIDA_DEVICE_VULKAN_TESTING_FAKE_DRIVER_H_
#define STRIDA_DEVICE_VULKAN_TESTING_FAKE_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/backend/device.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {

// Stands between the backend and the real driver, to watch its calls and to
// misbehave as real devices have. One may exist at a time, and it must outlive
// the devices that it opens.
class FakeDriver {
 public:
  struct Shader {
    size_t hash = 0;
    bool has_matrices = false;
  };

  FakeDriver();
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;
  ~FakeDriver();

  // With validation on.
  absl::StatusOr<Device> Open(const Options& options = {});

  // Faults, which may be changed while no other thread is in the backend.
  VkResult create_instance = VK_SUCCESS;
  VkResult submit = VK_SUCCESS;
  VkResult wait = VK_SUCCESS;
  int64_t memory_limit = INT64_MAX;  // On the bytes of all allocations.
  int pipelines_to_reject = 0;
  bool shuffles_wrongly = false;
  bool converts_f16_wrongly = false;
  bool rounds_to_f16_wrongly = false;  // Only where it is asked to round.
  // As MoltenVK: seen only if portability drivers are asked for, and opened
  // only with the portability subset.
  bool is_portability_driver = false;
  uint32_t api_version = 0;      // If not 0, what the device claims.
  uint64_t max_buffer_size = 0;  // The same.
  bool is_discrete = false;      // Whether it claims to be a discrete card.
  // If not empty, what the driver compiles every pipeline to.
  std::string compiled_form;
  // How many times a shader really runs for each dispatch: none gives wrong
  // values, and many make it slow.
  std::function<int(const Shader&)> runs_of;

  // What it has seen.
  int64_t dispatches_recorded = 0;
  Shader last_dispatched;
  std::set<std::thread::id> compiling_threads;
  int64_t allocations = 0;
  int64_t bytes_allocated = 0;
  uint64_t largest_buffer = 0;
  int64_t pipelines_alive = 0;
  int64_t idle_waits = 0;
  int64_t shaders_with_shuffles = 0;
  int64_t f16_conversions = 0;  // By the hardware, in all shaders.
  int64_t f16_roundings = 0;    // The same.
  uint32_t most_groups = 0;     // In one dispatch.
  uint32_t most_push_bytes = 0;
  uint32_t most_shared_bytes = 0;   // In one shader.
  std::string given_compiled_form;  // The last, by a pipeline cache.
};

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_FAKE_DRIVER_H_
