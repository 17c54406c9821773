#include "strida/device/vulkan/runtime/timestamps.h"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

Timestamps::Timestamps(const Context& context, int batches,
                       int dispatches_per_batch)
    : context_(context),
      dispatches_per_batch_(dispatches_per_batch),
      names_(batches) {}

Timestamps::~Timestamps() {
  context_.vk.DestroyQueryPool(context_.device, pool_, nullptr);
}

absl::Status Timestamps::Initialize() {
  if (pool_) return absl::OkStatus();
  const uint32_t bits = context_.hardware.queue_families[context_.queue.family]
                            .timestampValidBits;
  if (bits == 0) {
    return absl::UnimplementedError("this device's queue has no timestamps");
  }
  valid_bits_ = UINT64_MAX >> (64 - bits);
  const VkQueryPoolCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
      .queryType = VK_QUERY_TYPE_TIMESTAMP,
      .queryCount = Query(static_cast<int>(names_.size()), 0)};
  return Check(
      context_.vk.CreateQueryPool(context_.device, &info, nullptr, &pool_),
      "set up timestamps");
}

void Timestamps::Begin(VkCommandBuffer commands, int batch,
                       std::string_view name) {
  const uint32_t query = Query(batch, names_[batch].size());
  context_.vk.CmdResetQueryPool(commands, pool_, query, 2);
  context_.vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                pool_, query);
  names_[batch].push_back(name);
}

void Timestamps::End(VkCommandBuffer commands, int batch) {
  context_.vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                pool_, Query(batch, names_[batch].size()) - 1);
}

void Timestamps::Collect(int batch) {
  if (names_[batch].empty()) return;
  const std::vector<std::string_view> names = std::exchange(names_[batch], {});
  std::vector<uint64_t> ticks(2 * names.size());
  if (context_.vk.GetQueryPoolResults(
          context_.device, pool_, Query(batch, 0),
          static_cast<uint32_t>(ticks.size()), ticks.size() * sizeof(uint64_t),
          ticks.data(), sizeof(uint64_t),
          VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT) != VK_SUCCESS) {
    return;  // The device is lost, which the next wait reports.
  }
  for (size_t i = 0; i < names.size(); ++i) {
    KernelTime& total = totals_[names[i]];
    total.name = names[i];
    ++total.dispatches;
    total.time += absl::Nanoseconds(
        static_cast<double>((ticks[2 * i + 1] - ticks[2 * i]) & valid_bits_) *
        context_.hardware.properties.limits.timestampPeriod);
  }
}

std::vector<KernelTime> Timestamps::Take() {
  std::vector<KernelTime> times;
  times.reserve(totals_.size());
  for (auto& [name, total] : totals_) times.push_back(std::move(total));
  totals_.clear();
  absl::c_sort(times, [](const KernelTime& a, const KernelTime& b) {
    return a.time > b.time;
  });
  return times;
}

}  // namespace strida::vulkan::internal
