#include "strida/device/vulkan/runtime/pipelines.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/compiler.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/tensor/core/os/threads.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

// Starts every key of the disk cache. A change to the layout of its files, or
// to the options of the compiler, must change it, since users ship those files.
constexpr std::string_view kCacheVersion = "// strida cache 1\n";

// Some drivers crash on another's data, so they are never shown any.
std::string DriverKey(const VkPhysicalDeviceProperties& properties) {
  return absl::StrCat("// Driver ", properties.vendorID, " ",
                      properties.deviceID, " ", properties.driverVersion, " ",
                      absl::StrJoin(properties.pipelineCacheUUID, "."), "\n");
}

}  // namespace

Pipelines::Pipelines(const Context& context, const Options& options,
                     size_t max_idle)
    : context_(context),
      disk_(options),
      on_validation_message_(options.on_validation_message),
      shader_key_(absl::StrCat(kCacheVersion, "// Shaders ",
                               ShaderFilesChecksum(), "\n")),
      driver_key_(DriverKey(context.hardware.properties) + shader_key_),
      max_idle_(max_idle) {}

Pipelines::~Pipelines() {
  for (const auto& [source, entry] : entries_) {
    context_.vk.DestroyPipeline(context_.device, entry->pipeline, nullptr);
  }
}

absl::StatusOr<Pipelines::Handle> Pipelines::Get(const Pass& pass,
                                                 Stream& stream) {
  std::unique_lock map_lock(mutex_);
  std::shared_ptr<Entry>& slot = entries_[pass.source];
  if (!slot) slot = std::make_shared<Entry>();
  slot->last_use = ++uses_;
  const std::shared_ptr<Entry> entry = slot;
  map_lock.unlock();
  const std::lock_guard lock(entry->mutex);
  if (!entry->pipeline) {
    Trim(stream);
    STRIDA_ASSIGN_OR_RETURN(entry->pipeline, Create(pass, stream.layout()));
    ++pipelines_;
  }
  return Handle(entry, &entry->pipeline);
}

void Pipelines::Warm(absl::Span<const Pass* const> passes, Stream& stream) {
  constexpr int kMostThreads = 16;
  std::vector<const Pass*> missing;
  {
    absl::flat_hash_set<std::string_view> seen;
    const std::lock_guard lock(mutex_);
    for (const Pass* pass : passes) {
      // More would be dropped again before anybody held them.
      if (missing.size() < max_idle_ / 2 && !entries_.contains(pass->source) &&
          seen.insert(pass->source).second) {
        missing.push_back(pass);
      }
    }
  }
  if (missing.size() < 2) return;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < missing.size(); i = next++)
      Get(*missing[i], stream).IgnoreError();
  };
  std::vector<std::unique_ptr<os::Thread>> threads(
      std::min({static_cast<int>(missing.size()), os::AvailableProcessors(),
                kMostThreads}) -
      1);
  for (auto& thread : threads) thread = os::Thread::Start(work);
  work();
}

std::optional<std::string> Pipelines::Recall(std::string_view question) const {
  return disk_.Find(absl::StrCat(driver_key_, question));
}

void Pipelines::Remember(std::string_view question, std::string_view answer) {
  disk_.Insert(absl::StrCat(driver_key_, question), answer);
}

// Many go at once, since that takes a wait for the device.
void Pipelines::Trim(Stream& stream) {
  std::unique_lock lock(mutex_);
  std::vector<decltype(entries_)::iterator> idle;
  for (auto it = entries_.begin(); it != entries_.end(); ++it) {
    if (it->second.use_count() == 1) idle.push_back(it);
  }
  if (idle.size() < max_idle_) return;
  absl::c_sort(idle, [](const auto& a, const auto& b) {
    return a->second->last_use > b->second->last_use;
  });
  std::vector<VkPipeline> unwanted;
  for (size_t i = max_idle_ / 2; i < idle.size(); ++i) {
    unwanted.push_back(idle[i]->second->pipeline);
    entries_.erase(idle[i]);
  }
  lock.unlock();
  stream.Wait().IgnoreError();  // Nothing runs on a device that has failed.
  for (VkPipeline pipeline : unwanted) {
    context_.vk.DestroyPipeline(context_.device, pipeline, nullptr);
  }
}

absl::StatusOr<VkShaderModule> Pipelines::CreateModule(
    const std::string& source) {
  const std::string key = shader_key_ + source;
  std::optional<std::string> spirv = disk_.Find(key);
  if (!spirv) {
    absl::StatusOr<std::string> compiled = CompileShader(source);
    // The fallback to a plain shader would hide the fault from tests.
    if (!compiled.ok() && on_validation_message_) {
      on_validation_message_(compiled.status().message());
    }
    STRIDA_ASSIGN_OR_RETURN(spirv, std::move(compiled));
    ++compiles_;
    disk_.Insert(key, *spirv);
  }
  std::vector<uint32_t> words(spirv->size() / sizeof(uint32_t));
  const size_t bytes = words.size() * sizeof(uint32_t);
  std::memcpy(words.data(), spirv->data(), bytes);
  const VkShaderModuleCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = bytes,
      .pCode = words.data()};
  VkShaderModule module;
  STRIDA_RETURN_IF_ERROR(Check(
      context_.vk.CreateShaderModule(context_.device, &info, nullptr, &module),
      "load a shader"));
  return module;
}

absl::StatusOr<VkPipeline> Pipelines::Create(const Pass& pass,
                                             VkPipelineLayout layout) {
  const DeviceApi& vk = context_.vk;
  VkDevice device = context_.device;
  STRIDA_ASSIGN_OR_RETURN(VkShaderModule module, CreateModule(pass.source));
  // A cache for each pipeline leaves nothing to merge, or to save at exit.
  VkPipelineCache cache = VK_NULL_HANDLE;
  const absl::Cleanup destroy = [&] {
    vk.DestroyShaderModule(device, module, nullptr);
    vk.DestroyPipelineCache(device, cache, nullptr);
  };
  const std::string key = driver_key_ + pass.source;
  std::string binary = disk_.Find(key).value_or("");
  const VkPipelineCacheCreateInfo cache_info = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
      .initialDataSize = binary.size(),
      .pInitialData = binary.empty() ? nullptr : binary.data()};
  STRIDA_RETURN_IF_ERROR(
      Check(vk.CreatePipelineCache(device, &cache_info, nullptr, &cache),
            "create a pipeline cache"));

  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      .sType =
          VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(pass.subgroup_size)};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = layout};
  if (pass.subgroup_size != 0) {
    info.stage.pNext = &subgroups;
    info.stage.flags =
        VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline pipeline;
  STRIDA_RETURN_IF_ERROR(Check(
      vk.CreateComputePipelines(device, cache, 1, &info, nullptr, &pipeline),
      absl::StrCat("create the pipeline of ", pass.name)));

  size_t size = 0;
  if (binary.empty() &&
      vk.GetPipelineCacheData(device, cache, &size, nullptr) == VK_SUCCESS &&
      size > sizeof(VkPipelineCacheHeaderVersionOne)) {
    binary.resize(size);
    if (vk.GetPipelineCacheData(device, cache, &size, binary.data()) ==
        VK_SUCCESS) {
      disk_.Insert(key, {binary.data(), size});
    }
  }
  return pipeline;
}

void Pipelines::AddCounters(Counters& counters) const {
  counters.shader_compiles = compiles_;
  counters.pipelines = pipelines_;
}

}  // namespace strida::vulkan::internal
