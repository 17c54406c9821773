#include "strida/device/vulkan/runtime/hardware.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "strida/device/vulkan/runtime/memory_types.h"
#include "vulkan/vulkan_core.h"

// Vulkan fills in structures that start as zeros, which not every enum has.
// NOLINTBEGIN(bugprone-invalid-enum-default-initialization)

namespace strida::vulkan::internal {
namespace {

// How a kind of device is tuned for. Each budget takes a slow device of its
// kind a tenth of the two seconds after which a watchdog may reset it.
struct Kind {
  VkPhysicalDeviceType type;
  std::string_view name;
  int64_t busy_threads, min_run;
  double work_budget;
};

// In the order of preference.
constexpr Kind kKinds[] = {
    {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete GPU", 1 << 17, 4, 5e10},
    {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated GPU", 1 << 14, 4, 4e9},
    {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual GPU", 1 << 14, 4, 4e9},
    {VK_PHYSICAL_DEVICE_TYPE_OTHER, "accelerator", 1 << 14, 4, 4e9},
    {VK_PHYSICAL_DEVICE_TYPE_CPU, "software, on the CPU", 1 << 14, 32, 5e8},
};

const Kind* KindOf(const Hardware& hardware) {
  return std::find_if(
      std::begin(kKinds), std::end(kKinds) - 1,
      [&](auto& kind) { return kind.type == hardware.properties.deviceType; });
}

// The side of the square matrices of f16 that are summed in f32, or 0.
int FragmentSize(const Instance& instance, const Hardware& hardware) {
  VkPhysicalDeviceSubgroupSizeControlProperties control = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &control};
  instance.vk.GetPhysicalDeviceProperties2(hardware.device, &properties);
  const auto list = instance.vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  const VkPhysicalDeviceLimits& limits = hardware.properties.limits;
  if (list == nullptr ||
      !(control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) ||
      control.maxComputeWorkgroupSubgroups < 8 ||
      4 * hardware.properties11.subgroupSize >
          std::min(limits.maxComputeWorkGroupInvocations,
                   limits.maxComputeWorkGroupSize[0])) {
    return 0;
  }
  uint32_t size = 0;
  for (const auto& kind : Enumerate<VkCooperativeMatrixPropertiesKHR>(
           [&](auto... out) { list(hardware.device, out...); },
           {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    if (kind.AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
        kind.BType == kind.AType &&
        kind.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
        kind.ResultType == kind.CType && kind.scope == VK_SCOPE_SUBGROUP_KHR &&
        (kind.MSize == 8 || kind.MSize == 16) && kind.NSize == kind.MSize &&
        kind.KSize == kind.MSize) {
      size = std::max(size, kind.MSize);
    }
  }
  return static_cast<int>(size);
}

// Fills in the features. Returns the name of a required one that is missing.
const char* ReadFeatures(const Instance& instance,
                         absl::Span<const VkExtensionProperties> extensions,
                         Hardware& hardware) {
  hardware.is_portability_subset =
      HasExtension(extensions, "VK_KHR_portability_subset");
  FeatureChain has(
      HasExtension(extensions, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) &&
      HasExtension(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  instance.vk.GetPhysicalDeviceFeatures2(hardware.device, &has.core);
  if (!has.v12.bufferDeviceAddress) return "bufferDeviceAddress";
  if (!has.v12.timelineSemaphore) return "timelineSemaphore";
  if (absl::c_all_of(has.ForMatrices(), [](VkBool32* on) { return *on; })) {
    hardware.fragment_size = FragmentSize(instance, hardware);
  }
  hardware.features = {has.core.features.shaderFloat64 != 0,
                       has.v12.storageBuffer8BitAccess != 0,
                       has.v11.storageBuffer16BitAccess != 0,
                       hardware.fragment_size != 0};
  return nullptr;
}

}  // namespace

FeatureChain::FeatureChain(bool with_matrices) {
  core.pNext = &v11;
  v11.pNext = &v12;
  v12.pNext = with_matrices ? &matrices : nullptr;
  matrices.pNext = &subgroups;
}

std::array<VkBool32*, 6> FeatureChain::ForMatrices() {
  return {&matrices.cooperativeMatrix,    &v12.shaderFloat16,
          &v12.vulkanMemoryModel,         &v12.vulkanMemoryModelDeviceScope,
          &subgroups.subgroupSizeControl, &subgroups.computeFullSubgroups};
}

absl::StatusOr<Hardware> Hardware::Describe(const Instance& instance,
                                            VkPhysicalDevice device) {
  Hardware hardware = {device};
  const auto lacks = [&](std::string_view what) {
    return absl::FailedPreconditionError(
        absl::StrCat(hardware.properties.deviceName, " lacks ", what));
  };
  instance.vk.GetPhysicalDeviceProperties(device, &hardware.properties);
  if (hardware.properties.apiVersion < VK_API_VERSION_1_2) {
    return lacks("Vulkan 1.2");
  }
  const auto extensions = Enumerate<VkExtensionProperties>([&](auto... out) {
    instance.vk.EnumerateDeviceExtensionProperties(device, nullptr, out...);
  });
  VkPhysicalDeviceMaintenance4Properties buffers = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  const bool knows_buffers =
      hardware.properties.apiVersion >= VK_API_VERSION_1_3 ||
      HasExtension(extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME);
  hardware.properties12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
      knows_buffers ? &buffers : nullptr};
  hardware.properties11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
      &hardware.properties12};
  VkPhysicalDeviceProperties2 chain = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &hardware.properties11};
  instance.vk.GetPhysicalDeviceProperties2(device, &chain);
  hardware.properties11.pNext = hardware.properties12.pNext = nullptr;
  if (buffers.maxBufferSize != 0) {
    hardware.max_buffer_size = buffers.maxBufferSize;
  }
  instance.vk.GetPhysicalDeviceMemoryProperties(device, &hardware.memory);
  if (const char* missing = ReadFeatures(instance, extensions, hardware)) {
    return lacks(missing);
  }

  hardware.queue_families =
      Enumerate<VkQueueFamilyProperties>([&](auto... out) {
        instance.vk.GetPhysicalDeviceQueueFamilyProperties(device, out...);
      });
  // A family without graphics does not hold up the desktop.
  bool found = false;
  for (uint32_t i = 0; i < hardware.queue_families.size(); ++i) {
    const VkQueueFlags flags = hardware.queue_families[i].queueFlags;
    if (!(flags & VK_QUEUE_COMPUTE_BIT)) continue;
    if (!found || !(flags & VK_QUEUE_GRAPHICS_BIT)) hardware.compute_family = i;
    found = true;
  }
  if (!found) return lacks("a compute queue");
  return hardware;
}

std::string Hardware::Description() const {
  return absl::StrCat(properties.deviceName, ", ", KindOf(*this)->name);
}

Capabilities Hardware::CapabilitiesWith(const Features& enabled) const {
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const VkPhysicalDeviceVulkan12Properties& floats = properties12;
  const Kind& kind = *KindOf(*this);
  const bool is_gpu = kind.type != VK_PHYSICAL_DEVICE_TYPE_CPU;
  const bool has_large_groups = limits.maxComputeWorkGroupInvocations >= 256 &&
                                limits.maxComputeWorkGroupSize[0] >= 256;
  // Vulkan does not say how many cores a card has, but its memory follows that.
  const int64_t scale =
      kind.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
          ? std::clamp<int64_t>(MemoryTypes::Choose(memory, false).heap_bytes /
                                    (int64_t{6} << 30),
                                1, 8)
          : 1;
  // A mode that is tied to f16's, which no shader sets, cannot be asked for.
  const auto is_free = [](VkShaderFloatControlsIndependence widths, int bits) {
    return widths == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ||
           (widths == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY &&
            bits == 32);
  };
  const auto modes = [&](int bits, bool specials, bool subnormals, bool even) {
    return FloatModes{
        specials,
        subnormals && is_free(floats.denormBehaviorIndependence, bits),
        even && is_free(floats.roundingModeIndependence, bits)};
  };
  return {.float64 = enabled.float64,
          .storage8 = enabled.storage8,
          .storage16 = enabled.storage16,
          .subgroups = (properties11.subgroupSupportedStages &
                        VK_SHADER_STAGE_COMPUTE_BIT) &&
                       (properties11.subgroupSupportedOperations &
                        VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
          .converts_f16 = floats.shaderSignedZeroInfNanPreserveFloat32 != 0,
          .f32_modes = modes(32, floats.shaderSignedZeroInfNanPreserveFloat32,
                             floats.shaderDenormPreserveFloat32,
                             floats.shaderRoundingModeRTEFloat32),
          .f64_modes = modes(64, floats.shaderSignedZeroInfNanPreserveFloat64,
                             floats.shaderDenormPreserveFloat64,
                             floats.shaderRoundingModeRTEFloat64),
          .fragment_size = enabled.cooperative_matrix ? fragment_size : 0,
          .fragment_subgroup_size = static_cast<int>(properties11.subgroupSize),
          .group_size = has_large_groups ? 256 : 128,
          .shared_bytes = static_cast<int>(
              std::min<uint32_t>(limits.maxComputeSharedMemorySize, 48 << 10)),
          .push_bytes = static_cast<int>(
              std::min<uint32_t>(limits.maxPushConstantsSize, kMaxPushBytes)),
          .max_groups = limits.maxComputeWorkGroupCount[0],
          .near_bytes = INT32_MAX,
          .unrolls = is_gpu,
          .has_many_registers = is_gpu,
          .has_fast_shared_memory = is_gpu,
          .busy_threads = kind.busy_threads * (scale < 3 ? 1 : 2),
          .min_run = kind.min_run,
          .work_budget = kind.work_budget * static_cast<double>(scale)};
}

absl::StatusOr<std::vector<Hardware>> ListHardware(const Instance& instance) {
  std::vector<Hardware> usable;
  std::string reasons;
  for (VkPhysicalDevice device : Enumerate<VkPhysicalDevice>([&](auto... out) {
         instance.vk.EnumeratePhysicalDevices(instance.handle, out...);
       })) {
    absl::StatusOr<Hardware> hardware = Hardware::Describe(instance, device);
    if (hardware.ok()) {
      usable.push_back(*std::move(hardware));
    } else {
      absl::StrAppend(&reasons, "; ", hardware.status().message());
    }
  }
  if (usable.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the Vulkan drivers found no usable device", reasons));
  }
  absl::c_stable_sort(usable, [](const Hardware& a, const Hardware& b) {
    return KindOf(a) < KindOf(b);
  });
  return usable;
}

}  // namespace strida::vulkan::internal

// NOLINTEND(bugprone-invalid-enum-default-initialization)
