#include "strida/device/vulkan/runtime/stream.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

constexpr VkPipelineStageFlags kOurStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;

// What indexing.glsl writes to the ring.
struct Report {
  int64_t index;
  uint32_t extent;
  uint32_t is_set;
};

std::unique_lock<std::mutex> LockQueue(const Context::Queue& queue) {
  return queue.mutex != nullptr ? std::unique_lock(*queue.mutex)
                                : std::unique_lock<std::mutex>();
}

}  // namespace

Stream::Stream(const Context& context, MemoryPool& pool)
    : context_(context),
      pool_(pool),
      timestamps_(context, kBatches, kMostCommands) {}

absl::Status Stream::Initialize() {
  const DeviceApi& vk = context_.vk;
  const auto check = [](VkResult result) {
    return Check(result, "set up the queue");
  };
  const VkPushConstantRange push = {
      VK_SHADER_STAGE_COMPUTE_BIT, 0,
      static_cast<uint32_t>(context_.capabilities.push_bytes)};
  const VkPipelineLayoutCreateInfo layout = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &push};
  STRIDA_RETURN_IF_ERROR(check(
      vk.CreatePipelineLayout(context_.device, &layout, nullptr, &layout_)));
  const VkSemaphoreTypeCreateInfo type = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {
      VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  STRIDA_RETURN_IF_ERROR(check(
      vk.CreateSemaphore(context_.device, &semaphore, nullptr, &timeline_)));
  for (Batch& batch : batches_) {
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = context_.queue.family};
    STRIDA_RETURN_IF_ERROR(check(
        vk.CreateCommandPool(context_.device, &pool, nullptr, &batch.pool)));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = batch.pool,
        .commandBufferCount = 1};
    STRIDA_RETURN_IF_ERROR(check(vk.AllocateCommandBuffers(
        context_.device, &commands, &batch.commands)));
  }
  STRIDA_ASSIGN_OR_RETURN(
      ring_, pool_.Acquire(MemoryKind::kUpload, kBatches * kArenaBytes));
  return absl::OkStatus();
}

Stream::~Stream() {
  const DeviceApi& vk = context_.vk;
  if (completed_ < submitted_) {
    const auto lock = LockQueue(context_.queue);
    vk.QueueWaitIdle(context_.queue.handle);
  }
  for (const Batch& batch : batches_) {
    vk.DestroyCommandPool(context_.device, batch.pool, nullptr);
  }
  vk.DestroySemaphore(context_.device, timeline_, nullptr);
  vk.DestroyPipelineLayout(context_.device, layout_, nullptr);
  if (ring_) pool_.Release(std::move(ring_));
}

absl::Status Stream::Dispatch(const Pass& pass, VkPipeline pipeline,
                              absl::Span<uint32_t> words,
                              absl::Span<const Touch> touches,
                              const std::shared_ptr<IndexCheck>& check) {
  const DeviceApi& vk = context_.vk;
  const Capabilities& capabilities = context_.capabilities;
  const double group_work = pass.work / static_cast<double>(pass.groups);
  const auto most_groups = static_cast<int64_t>(
      std::clamp(capabilities.work_budget / group_work, 1.0,
                 static_cast<double>(capabilities.max_groups)));
  const auto bytes = static_cast<int64_t>(words.size() * sizeof(uint32_t));
  const bool reports = pass.report_word >= 0;
  const int64_t arena_bytes =
      (pass.spills ? bytes : 0) + (reports ? int64_t{sizeof(Report)} : 0);

  const std::lock_guard lock(mutex_);
  last_kernel_ = pass.name;
  for (int64_t first = 0; first < pass.groups; first += most_groups) {
    const int64_t groups = std::min(most_groups, pass.groups - first);
    STRIDA_RETURN_IF_ERROR(Reserve(group_work * static_cast<double>(groups),
                                   arena_bytes, touches,
                                   /*continues=*/first > 0));
    if (reports) {
      const Report none = {};
      const int64_t place = Stage(&none, sizeof none);
      batches_[slot()].checks.emplace_back(check, place);
      check->ticket = submitted_ + 1;
      const uint64_t address = ring_->address + place;
      std::memcpy(&words[pass.report_word], &address, sizeof address);
    }
    uint32_t push[kMaxPushBytes / sizeof(uint32_t)];
    push[0] = static_cast<uint32_t>(first);
    if (pass.spills) {
      const uint64_t address = ring_->address + Stage(words.data(), bytes);
      std::memcpy(push + 1, &address, sizeof address);
    } else {
      std::memcpy(push + 1, words.data(), bytes);
    }
    if (std::exchange(recording_->pipeline, pipeline) != pipeline) {
      vk.CmdBindPipeline(commands(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    }
    vk.CmdPushConstants(commands(), layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        4 + (pass.spills ? 8 : bytes), push);
    if (is_profiling_) timestamps_.Begin(commands(), slot(), pass.name);
    vk.CmdDispatch(commands(), static_cast<uint32_t>(groups), 1, 1);
    if (is_profiling_) timestamps_.End(commands(), slot());
    ++counters_.dispatches;
  }
  // Long work starts at once, rather than when more of it comes.
  return recording_->work > capabilities.work_budget / 8 ? Submit()
                                                         : absl::OkStatus();
}

absl::Status Stream::Upload(absl::Span<const std::byte> data, Block& to,
                            int64_t offset) {
  std::unique_lock lock(mutex_);
  if (to.mapped != nullptr && to.last_use > completed_) Poll();
  STRIDA_RETURN_IF_ERROR(failure_);
  if (to.mapped != nullptr && to.last_use <= completed_ && !to.is_exported) {
    lock.unlock();
    std::memcpy(to.mapped + offset, data.data(), data.size());
    return absl::OkStatus();
  }
  while (!data.empty()) {
    const int64_t size = std::min<int64_t>(data.size(), kArenaBytes);
    STRIDA_RETURN_IF_ERROR(
        Reserve(0, size, {{&to, offset, offset + size, /*writes=*/true}}));
    const VkBufferCopy region = {
        static_cast<VkDeviceSize>(Stage(data.data(), size)),
        static_cast<VkDeviceSize>(to.offset + offset),
        static_cast<VkDeviceSize>(size)};
    context_.vk.CmdCopyBuffer(commands(), ring_->buffer, to.buffer, 1, &region);
    counters_.bytes_staged += size;
    data.remove_prefix(size);
    offset += size;
  }
  return absl::OkStatus();
}

absl::Status Stream::Copy(Block& from, int64_t offset, int64_t size,
                          Block& to) {
  const std::lock_guard lock(mutex_);
  STRIDA_RETURN_IF_ERROR(Reserve(
      0, 0, {{&from, offset, offset + size, false}, {&to, 0, size, true}}));
  const VkBufferCopy region = {static_cast<VkDeviceSize>(from.offset + offset),
                               0, static_cast<VkDeviceSize>(size)};
  context_.vk.CmdCopyBuffer(commands(), from.buffer, to.buffer, 1, &region);
  counters_.bytes_staged += size;
  return Submit();
}

absl::Status Stream::Reserve(double work, int64_t arena_bytes,
                             absl::Span<const Touch> touches, bool continues) {
  STRIDA_RETURN_IF_ERROR(failure_);
  if (recording_ &&
      (recording_->commands >= batch_commands_ ||
       recording_->work + work > context_.capabilities.work_budget ||
       recording_->arena_used + arena_bytes > kArenaBytes)) {
    batch_commands_ = std::min(2 * batch_commands_, kMostCommands);
    STRIDA_RETURN_IF_ERROR(Submit());
  }
  if (!recording_) {
    STRIDA_RETURN_IF_ERROR(Open());
    continues = false;
  }
  ++recording_->commands;
  recording_->work += work;
  for (const Touch& touch : touches) {
    touch.block->last_use.store(submitted_ + 1, std::memory_order_relaxed);
  }
  if (!continues && hazards_.Add(touches)) {
    Barrier(kOurStages, kOurStages);
    ++counters_.barriers;
  }
  return absl::OkStatus();
}

absl::Status Stream::Open() {
  if (submitted_ - completed_ >= kBatches) {
    const uint64_t oldest = submitted_ + 1 - kBatches;
    STRIDA_RETURN_IF_ERROR(Fatal(Await(oldest), "wait for the device"));
    Retire(oldest);
  }
  const VkCommandBufferBeginInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  STRIDA_RETURN_IF_ERROR(Check(
      context_.vk.ResetCommandPool(context_.device, batches_[slot()].pool, 0),
      "record work"));
  STRIDA_RETURN_IF_ERROR(
      Check(context_.vk.BeginCommandBuffer(commands(), &info), "record work"));
  recording_ = Recording();
  if (context_.is_borrowed) {
    Barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, kOurStages);
  }
  return absl::OkStatus();
}

int64_t Stream::Stage(const void* data, int64_t size) {
  const int64_t offset = slot() * kArenaBytes + recording_->arena_used;
  std::memcpy(ring_->mapped + offset, data, size);
  recording_->arena_used += (size + 15) / 16 * 16;
  return offset;
}

void Stream::Barrier(VkPipelineStageFlags before, VkPipelineStageFlags after) {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  context_.vk.CmdPipelineBarrier(commands(), before, after, 0, 1, &barrier, 0,
                                 nullptr, 0, nullptr);
}

absl::Status Stream::Submit() {
  if (!recording_ || !failure_.ok()) return failure_;
  // Whatever comes after a batch, on the queue or the host, sees its results.
  Barrier(kOurStages,
          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
  hazards_.Clear();
  recording_.reset();
  VkCommandBuffer buffer = commands();
  STRIDA_RETURN_IF_ERROR(
      Fatal(context_.vk.EndCommandBuffer(buffer), "record work"));
  const uint64_t ticket = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &signal,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &buffer,
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = &timeline_};
  const auto lock = LockQueue(context_.queue);
  STRIDA_RETURN_IF_ERROR(Fatal(
      context_.vk.QueueSubmit(context_.queue.handle, 1, &info, VK_NULL_HANDLE),
      "submit work"));
  submitted_ = ticket;
  ++counters_.submits;
  return absl::OkStatus();
}

absl::Status Stream::Flush() {
  const std::lock_guard lock(mutex_);
  return Submit();
}

VkResult Stream::Await(uint64_t ticket) const {
  const VkSemaphoreWaitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
      .semaphoreCount = 1,
      .pSemaphores = &timeline_,
      .pValues = &ticket};
  return context_.vk.WaitSemaphores(context_.device, &info, UINT64_MAX);
}

absl::Status Stream::Wait(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  // The device is about to fall idle, so the next work should start soon.
  if (ticket >= submitted_) batch_commands_ = kFewestCommands;
  if (ticket > submitted_) {
    STRIDA_RETURN_IF_ERROR(Submit());
    ticket = submitted_;
  }
  if (ticket <= completed_ || !failure_.ok()) return failure_;
  lock.unlock();
  const VkResult result = Await(ticket);
  lock.lock();
  STRIDA_RETURN_IF_ERROR(Fatal(result, "wait for the device"));
  Retire(ticket);
  return failure_;
}

void Stream::Poll() {
  uint64_t ticket = 0;
  const VkResult result =
      context_.vk.GetSemaphoreCounterValue(context_.device, timeline_, &ticket);
  if (Fatal(result, "poll the device").ok()) {
    Retire(std::min(ticket, submitted_));
  }
}

void Stream::Retire(uint64_t ticket) {
  for (; completed_ < ticket; ++completed_) {
    const int done = static_cast<int>((completed_ + 1) % kBatches);
    for (const auto& [check, place] : batches_[done].checks) {
      Report report;
      std::memcpy(&report, ring_->mapped + place, sizeof report);
      if (report.is_set == 0) continue;
      check->status.Update(absl::OutOfRangeError(absl::StrCat(
          "index ", report.index, " is out of range for an axis of size ",
          report.extent)));
    }
    batches_[done].checks.clear();
    timestamps_.Collect(done);
  }
  pool_.Trim(completed_);
}

absl::Status Stream::Fatal(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return absl::OkStatus();
  // Nothing waits after a failure, so what still runs must end before its
  // buffers are released.
  if (result != VK_ERROR_DEVICE_LOST) Await(submitted_);
  failure_.Update(absl::UnavailableError(absl::StrCat(
      Check(result, action).message(), " (the last kernel was ", last_kernel_,
      "); its tensors are gone, so open the device again")));
  is_lost_ = true;
  return failure_;
}

void Stream::AddCounters(Counters& counters) const {
  const std::lock_guard lock(mutex_);
  counters.dispatches = counters_.dispatches;
  counters.submits = counters_.submits;
  counters.barriers = counters_.barriers;
  counters.bytes_staged = counters_.bytes_staged;
}

absl::Status Stream::StartProfile() {
  const std::lock_guard lock(mutex_);
  if (is_profiling_) {
    return absl::FailedPreconditionError(
        "the device is being profiled already");
  }
  STRIDA_RETURN_IF_ERROR(timestamps_.Initialize());
  timestamps_.Take();
  is_profiling_ = true;
  return absl::OkStatus();
}

std::vector<KernelTime> Stream::StopProfile() {
  const std::lock_guard lock(mutex_);
  is_profiling_ = false;
  return timestamps_.Take();
}

}  // namespace strida::vulkan::internal
