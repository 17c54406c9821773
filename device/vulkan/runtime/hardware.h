#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_HARDWARE_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_HARDWARE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// The optional features that kernels use.
struct Features {
  bool float16 = false;
  bool float64 = false;
  bool storage8 = false;
  bool storage16 = false;
  bool cooperative_matrix = false;  // With all else that its shader needs.
  bool bf16_matrices = false;       // These two add to cooperative_matrix.
  bool byte_matrices = false;
  bool integer_dots = false;
};

// The feature structures that the backend reads and enables, linked together.
struct FeatureChain {
  // Links those of the extensions that the `wanted` features come with.
  explicit FeatureChain(const Features& wanted);
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;

  // The features whose every switch is on.
  Features Read();
  void Enable(const Features& features);

  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 core = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bf16 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
};

inline constexpr uint32_t kMaxPushBytes = 256;  // That the backend uses.

// What a physical device says of itself.
struct Hardware {
  // FailedPrecondition, naming what is missing, if the backend cannot use it.
  static absl::StatusOr<Hardware> Describe(const Instance& instance,
                                           VkPhysicalDevice device);

  std::string Description() const;
  // What kernels may assume of it with the `enabled` features.
  Capabilities CapabilitiesWith(const Features& enabled) const;

  VkPhysicalDevice device;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceVulkan11Properties properties11;
  VkPhysicalDeviceVulkan12Properties properties12;
  VkPhysicalDeviceMemoryProperties memory;
  std::vector<VkQueueFamilyProperties> queue_families;
  uint64_t max_buffer_size = UINT64_MAX;  // Unless it says.
  uint32_t compute_family = 0;
  bool is_portability_subset = false;
  Features features;
  std::vector<MatrixUnit> matrix_units;  // The best first.
};

// The usable devices, discrete GPUs first and CPUs last. Never empty.
absl::StatusOr<std::vector<Hardware>> ListHardware(const Instance& instance);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_HARDWARE_H_
