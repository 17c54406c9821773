#include "strida/tools/checks/amd_compiler/absent_card.h"

#include <stdlib.h>  // NOLINT(modernize-deprecated-headers): for setenv.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/compiler.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/vulkan_backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/checks/amd_compiler/hollow_loader.h"
#include "vulkan/vulkan_core.h"

// Vulkan fills in structures that start as zeros, which not every enum has.
// NOLINTBEGIN(bugprone-invalid-enum-default-initialization)

namespace strida::amd_compiler {
namespace {

using vulkan::internal::Check;
using vulkan::internal::Context;
using vulkan::internal::Enumerate;
using vulkan::internal::VulkanBackend;

const VulkanBackend& BackendOf(const Device& device) {
  return *static_cast<const VulkanBackend*>(device.backend());
}

// Cards share most sources, so each is turned into SPIR-V once.
absl::StatusOr<std::vector<uint32_t>> SpirvOf(const std::string& source) {
  static absl::NoDestructor<absl::flat_hash_map<std::string, std::string>>
      known;
  std::string& bytes = (*known)[source];
  if (bytes.empty()) {
    STRIDA_ASSIGN_OR_RETURN(bytes, vulkan::internal::CompileShader(source));
  }
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

template <typename Function>
Function Find(const Context& context, const char* name) {
  return reinterpret_cast<Function>(
      context.instance->vk.GetDeviceProcAddr(context.device, name));
}

absl::StatusOr<Compiled> StatisticsOf(
    const Context& context, const VkPipelineExecutableInfoKHR& shader) {
  const auto list = Find<PFN_vkGetPipelineExecutableStatisticsKHR>(
      context, "vkGetPipelineExecutableStatisticsKHR");
  const auto statistics = Enumerate<VkPipelineExecutableStatisticKHR>(
      [&](auto... out) { list(context.device, &shader, out...); },
      {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
  constexpr std::pair<std::string_view, int64_t Compiled::*> kFields[] = {
      {"VGPRs", &Compiled::registers},
      {"VALU", &Compiled::vector_instructions},
      {"Spilled VGPRs", &Compiled::spilled_vectors},
      {"Spilled SGPRs", &Compiled::spilled_scalars},
      {"Scratch size", &Compiled::scratch_bytes},
      {"LDS size", &Compiled::shared_bytes},
      {"Subgroups per SIMD", &Compiled::waves}};
  Compiled compiled = {};
  for (const auto& field : kFields) {
    const auto found = absl::c_find_if(
        statistics, [&](const auto& each) { return each.name == field.first; });
    if (found == statistics.end()) {
      return absl::NotFoundError(
          absl::StrCat("the driver does not report ", field.first));
    }
    compiled.*field.second = static_cast<int64_t>(found->value.u64);
  }
  return compiled;
}

// The compiler's last form before it is encoded, which names each instruction
// even where there is no disassembler for the card.
std::string ListingOf(const Context& context,
                      const VkPipelineExecutableInfoKHR& shader) {
  const auto list = Find<PFN_vkGetPipelineExecutableInternalRepresentationsKHR>(
      context, "vkGetPipelineExecutableInternalRepresentationsKHR");
  auto forms = Enumerate<VkPipelineExecutableInternalRepresentationKHR>(
      [&](auto... out) { list(context.device, &shader, out...); },
      {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR});
  std::string listing;
  for (auto& form : forms) {
    if (!absl::StartsWith(form.name, "ACO")) continue;
    listing.resize(form.dataSize);
    form.pData = listing.data();
  }
  auto count = static_cast<uint32_t>(forms.size());
  list(context.device, &shader, &count, forms.data());
  return listing;
}

}  // namespace

absl::StatusOr<AbsentCard> AbsentCard::Open(const std::string& family) {
  setenv("RADV_FORCE_FAMILY", family.c_str(), /*overwrite=*/1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/1);
  STRIDA_ASSIGN_OR_RETURN(const auto loader, HollowLoader());
  STRIDA_ASSIGN_OR_RETURN(
      Device device, vulkan::OpenWithLoader(loader, {.cache_directory = "",
                                                     .tune = false,
                                                     .trust_driver = true}));
  if (!absl::StrContainsIgnoreCase(device.info().description, family) ||
      !absl::EndsWith(device.info().description, "discrete GPU")) {
    return absl::FailedPreconditionError(absl::StrCat(
        "asked for ", family, " but opened ", device.info().description));
  }
  return AbsentCard(std::move(device));
}

const vulkan::internal::Capabilities& AbsentCard::capabilities() const {
  return BackendOf(device_).context().capabilities;
}

absl::StatusOr<Compiled> AbsentCard::Compile(const vulkan::internal::Pass& pass,
                                             bool with_listing) const {
  const Context& context = BackendOf(device_).context();
  STRIDA_ASSIGN_OR_RETURN(const auto spirv, SpirvOf(pass.source));
  VkShaderModule module = VK_NULL_HANDLE;
  VkPipeline pipeline = VK_NULL_HANDLE;
  const absl::Cleanup destroy = [&] {
    context.vk.DestroyPipeline(context.device, pipeline, nullptr);
    context.vk.DestroyShaderModule(context.device, module, nullptr);
  };
  const VkShaderModuleCreateInfo code = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = spirv.size() * sizeof(uint32_t),
      .pCode = spirv.data()};
  STRIDA_RETURN_IF_ERROR(Check(
      context.vk.CreateShaderModule(context.device, &code, nullptr, &module),
      "load it"));

  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      nullptr, static_cast<uint32_t>(pass.subgroup_size)};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, module, "main"},
      .layout = BackendOf(device_).stream().layout()};
  if (with_listing) {
    info.flags |= VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
  }
  if (pass.subgroup_size != 0) {
    info.stage.pNext = &subgroups;
    info.stage.flags =
        VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  STRIDA_RETURN_IF_ERROR(
      Check(context.vk.CreateComputePipelines(context.device, VK_NULL_HANDLE, 1,
                                              &info, nullptr, &pipeline),
            "create its pipeline"));

  const VkPipelineExecutableInfoKHR shader = {
      VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, 0};
  STRIDA_ASSIGN_OR_RETURN(Compiled compiled, StatisticsOf(context, shader));
  // Only a validation layer would tell of this.
  if (compiled.shared_bytes >
      context.hardware.properties.limits.maxComputeSharedMemorySize) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "it takes ", compiled.shared_bytes, " bytes of shared memory"));
  }
  if (with_listing) compiled.listing = ListingOf(context, shader);
  return compiled;
}

}  // namespace strida::amd_compiler

// NOLINTEND(bugprone-invalid-enum-default-initialization)
