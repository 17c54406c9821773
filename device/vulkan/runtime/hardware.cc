#include "strida/device/vulkan/runtime/hardware.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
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
#include "strida/tensor/core/dtype.h"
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

// The switches of `chain` that each feature stands for.
std::vector<std::pair<bool Features::*, std::vector<VkBool32*>>> SwitchesOf(
    FeatureChain& chain) {
  return {
      {&Features::float16, {&chain.v12.shaderFloat16}},
      {&Features::float64, {&chain.core.features.shaderFloat64}},
      {&Features::storage8, {&chain.v12.storageBuffer8BitAccess}},
      {&Features::storage16, {&chain.v11.storageBuffer16BitAccess}},
      {&Features::cooperative_matrix,
       {&chain.matrices.cooperativeMatrix, &chain.v12.shaderFloat16,
        &chain.v12.vulkanMemoryModel, &chain.v12.vulkanMemoryModelDeviceScope,
        &chain.subgroups.subgroupSizeControl,
        &chain.subgroups.computeFullSubgroups}},
      {&Features::bf16_matrices,
       {&chain.bf16.shaderBFloat16Type,
        &chain.bf16.shaderBFloat16CooperativeMatrix}},
      {&Features::byte_matrices, {&chain.v12.shaderInt8}},
      {&Features::integer_dots, {&chain.dots.shaderIntegerDotProduct}}};
}

// Fills in one of the structures that extend a device's properties.
template <typename Properties>
Properties Query(const Instance& instance, const Hardware& hardware,
                 VkStructureType type) {
  Properties extension = {type};
  VkPhysicalDeviceProperties2 properties = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &extension};
  instance.vk.GetPhysicalDeviceProperties2(hardware.device, &properties);
  return extension;
}

// The dtype of an operand that matrix units sum in `sum`, if kernels take it.
std::optional<DType> OperandDType(VkComponentTypeKHR type,
                                  VkComponentTypeKHR sum) {
  if (sum == VK_COMPONENT_TYPE_FLOAT32_KHR) {
    if (type == VK_COMPONENT_TYPE_FLOAT16_KHR) return DType::kF16;
    if (type == VK_COMPONENT_TYPE_BFLOAT16_KHR) return DType::kBF16;
  } else if (sum == VK_COMPONENT_TYPE_SINT32_KHR) {
    if (type == VK_COMPONENT_TYPE_SINT8_KHR) return DType::kI8;
    if (type == VK_COMPONENT_TYPE_UINT8_KHR) return DType::kU8;
  }
  return std::nullopt;
}

std::vector<MatrixUnit> ListMatrixUnits(const Instance& instance,
                                        const Hardware& hardware) {
  const auto control = Query<VkPhysicalDeviceSubgroupSizeControlProperties>(
      instance, hardware,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  const auto list = instance.vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  const VkPhysicalDeviceLimits& limits = hardware.properties.limits;
  if (list == nullptr ||
      !(control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) ||
      control.maxComputeWorkgroupSubgroups < 8 ||
      4 * hardware.properties11.subgroupSize >
          std::min(limits.maxComputeWorkGroupInvocations,
                   limits.maxComputeWorkGroupSize[0])) {
    return {};
  }
  std::vector<MatrixUnit> units;
  for (const auto& kind : Enumerate<VkCooperativeMatrixPropertiesKHR>(
           [&](auto... out) { list(hardware.device, out...); },
           {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    const std::optional<DType> a = OperandDType(kind.AType, kind.CType);
    const std::optional<DType> b = OperandDType(kind.BType, kind.CType);
    if (a && b && kind.ResultType == kind.CType &&
        kind.scope == VK_SCOPE_SUBGROUP_KHR && !kind.saturatingAccumulation) {
      units.push_back({*a, *b, static_cast<int>(kind.MSize),
                       static_cast<int>(kind.NSize),
                       static_cast<int>(kind.KSize)});
    }
  }
  // The largest do most in one instruction, but sides past 16 leave a tile few
  // ways to be shared out.
  const auto rank = [](const MatrixUnit& unit) {
    const int volume = unit.m * unit.n * unit.k;
    return std::max(unit.m, unit.n) > 16 ? volume : -volume;
  };
  absl::c_stable_sort(units, [&](const MatrixUnit& x, const MatrixUnit& y) {
    return rank(x) < rank(y);
  });
  return units;
}

// Those of `units` that the `enabled` features let a shader use.
std::vector<MatrixUnit> Usable(std::vector<MatrixUnit> units,
                               const Features& enabled) {
  const auto has = [&](DType dtype) {
    return dtype == DType::kF16 ||
           (dtype == DType::kBF16 ? enabled.bf16_matrices
                                  : enabled.byte_matrices);
  };
  std::erase_if(units, [&](const MatrixUnit& unit) {
    return !enabled.cooperative_matrix || !has(unit.a) || !has(unit.b);
  });
  return units;
}

// A software device accelerates nothing, but lets the shaders be tested.
bool GainsByIntegerDots(const Instance& instance, const Hardware& hardware) {
  return hardware.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ||
         Query<VkPhysicalDeviceShaderIntegerDotProductProperties>(
             instance, hardware,
             VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES)
             .integerDotProduct4x8BitPackedSignedAccelerated;
}

// Fills in the features. Returns the name of a required one that is missing.
const char* ReadFeatures(const Instance& instance,
                         absl::Span<const VkExtensionProperties> extensions,
                         Hardware& hardware) {
  const auto has = [&](const char* name) {
    return HasExtension(extensions, name);
  };
  hardware.is_portability_subset = has("VK_KHR_portability_subset");
  FeatureChain chain(
      {.cooperative_matrix = has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) &&
                             has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME),
       .bf16_matrices = has(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME),
       .integer_dots = has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)});
  instance.vk.GetPhysicalDeviceFeatures2(hardware.device, &chain.core);
  if (!chain.v12.bufferDeviceAddress) return "bufferDeviceAddress";
  if (!chain.v12.timelineSemaphore) return "timelineSemaphore";
  Features& features = hardware.features = chain.Read();
  if (features.cooperative_matrix) {
    hardware.matrix_units =
        Usable(ListMatrixUnits(instance, hardware), features);
  }
  if (hardware.matrix_units.empty()) {
    features.cooperative_matrix = false;
    features.bf16_matrices = features.byte_matrices = false;
  }
  features.integer_dots =
      features.integer_dots && GainsByIntegerDots(instance, hardware);
  return nullptr;
}

}  // namespace

FeatureChain::FeatureChain(const Features& wanted) {
  core.pNext = &v11;
  v11.pNext = &v12;
  const auto link = [&](auto& structure, const char* extension) {
    structure.pNext = std::exchange(v12.pNext, &structure);
    extensions.push_back(extension);
  };
  if (wanted.cooperative_matrix) {
    link(matrices, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    link(subgroups, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  }
  if (wanted.bf16_matrices) link(bf16, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
  if (wanted.integer_dots) {
    link(dots, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  }
}

Features FeatureChain::Read() {
  Features features;
  for (const auto& [feature, switches] : SwitchesOf(*this)) {
    features.*feature =
        absl::c_all_of(switches, [](const VkBool32* on) { return *on; });
  }
  return features;
}

void FeatureChain::Enable(const Features& features) {
  for (const auto& [feature, switches] : SwitchesOf(*this)) {
    for (VkBool32* on : switches) *on |= features.*feature;
  }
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
  // A mode that is tied to another width's cannot be asked for. No shader that
  // sets f16's has f64.
  const auto is_free = [](VkShaderFloatControlsIndependence widths, int bits) {
    return widths == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ||
           (widths == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY &&
            bits != 64);
  };
  const auto modes = [&](int bits, bool specials, bool subnormals, bool even) {
    return FloatModes{
        specials,
        subnormals && is_free(floats.denormBehaviorIndependence, bits),
        even && is_free(floats.roundingModeIndependence, bits)};
  };
  return {
      .float64 = enabled.float64,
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
      .f16_modes = enabled.float16
                       ? modes(16, floats.shaderSignedZeroInfNanPreserveFloat16,
                               floats.shaderDenormPreserveFloat16,
                               floats.shaderRoundingModeRTEFloat16)
                       : FloatModes(),
      .matrix_units = Usable(matrix_units, enabled),
      .matrix_subgroup_size = static_cast<int>(properties11.subgroupSize),
      .integer_dots = enabled.integer_dots && features.integer_dots,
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
