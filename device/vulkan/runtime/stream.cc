#include "strida/device/vulkan/runtime/stream.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/encoder.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

thread_local int unobserved_scopes = 0;

std::unique_lock<std::mutex> LockQueue(const Context::Queue& queue) {
  return queue.mutex != nullptr ? std::unique_lock(*queue.mutex)
                                : std::unique_lock<std::mutex>();
}

}  // namespace

Stream::Unobserved::Unobserved() { ++unobserved_scopes; }
Stream::Unobserved::~Unobserved() { --unobserved_scopes; }

Counters& Stream::counters() {
  return unobserved_scopes > 0 ? unobserved_ : counters_;
}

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
  for (int i = 0; i < kBatches; ++i) batches_.emplace_back(context_);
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
  vk.DestroySemaphore(context_.device, timeline_, nullptr);
  vk.DestroyPipelineLayout(context_.device, layout_, nullptr);
  if (ring_) pool_.Release(std::move(ring_));
}

absl::Status Stream::Dispatch(const Pass& pass, VkPipeline pipeline,
                              absl::Span<uint32_t> words,
                              absl::Span<const Touch> touches,
                              const std::shared_ptr<Outcome>& outcome) {
  const double group_work = pass.work / static_cast<double>(pass.groups);
  const int64_t most_groups = GroupsPerDispatch(pass, context_.capabilities);
  const auto bytes = static_cast<int64_t>(words.size() * sizeof(uint32_t));
  const bool reports = pass.report_word >= 0;
  const int64_t arena_bytes =
      (pass.spills ? bytes : 0) + (reports ? int64_t{sizeof(Report)} : 0);

  const std::lock_guard lock(mutex_);
  const bool is_timed = is_profiling_ && unobserved_scopes == 0;
  last_kernel_ = pass.name;
  for (int64_t first = 0; first < pass.groups; first += most_groups) {
    const int64_t groups = std::min(most_groups, pass.groups - first);
    STRIDA_RETURN_IF_ERROR(Reserve(group_work * static_cast<double>(groups),
                                   arena_bytes, touches,
                                   /*continues=*/first > 0));
    if (reports) {
      const Report none = {};
      const int64_t place = Stage(&none, sizeof none);
      SetAddress(words, pass.report_word, ring_->address + place);
      outcome->ticket = submitted_ + 1;
      batches_[slot()].sequels.emplace_back(
          [this, outcome, place, explain = pass.explain] {
            const auto [wide, narrow, is_set] = ReportAt(place);
            if (is_set != 0)
              outcome->failures.try_emplace(0, explain(wide, narrow));
          });
    }
    uint32_t spilled[2];
    if (pass.spills)
      SetAddress(spilled, 0, ring_->address + Stage(words.data(), bytes));
    Encoder& encoder = filling_->encoder;
    if (is_timed) timestamps_.Begin(encoder.commands(), slot(), pass.name);
    encoder.Dispatch(pipeline, pass.spills ? absl::MakeSpan(spilled) : words,
                     first, groups);
    if (is_timed) timestamps_.End(encoder.commands(), slot());
    ++counters().dispatches;
  }
  return SubmitIfLong();
}

absl::Status Stream::Replay(const std::shared_ptr<const Recording>& recording,
                            absl::Span<Block* const> blocks,
                            const std::shared_ptr<Outcome>& outcome) {
  const int64_t report_bytes = recording->report_bytes();
  const std::lock_guard lock(mutex_);
  for (const Recording::Segment& segment : recording->segments) {
    STRIDA_RETURN_IF_ERROR(Reserve(segment.work, report_bytes, {}));
    last_kernel_ = segment.last_kernel;
    for (Block* block : blocks)
      block->last_use.store(submitted_ + 1, std::memory_order_relaxed);
    recording->table->last_use = submitted_ + 1;
    STRIDA_RETURN_IF_ERROR(EndCommands());
    Batch& batch = batches_[slot()];
    batch.ended.push_back(segment.commands);
    batch.sequels.emplace_back([recording] {});
    hazards_.Clear();
    const absl::StatusOr<Encoder> next = BeginCommands();
    if (!next.ok()) return Fatal(VK_ERROR_OUT_OF_HOST_MEMORY, "record work");
    filling_->encoder = *next;
    counters().dispatches += segment.dispatches;
    counters().barriers += segment.barriers;
  }
  ++counters().replays;
  if (report_bytes == 0) return SubmitIfLong();

  const int64_t place = Claim(report_bytes);
  filling_->encoder.Copy(*recording->table, 0, *ring_, place, report_bytes);
  outcome->ticket = submitted_ + 1;
  batches_[slot()].sequels.emplace_back([this, recording, outcome, place] {
    if (ReportAt(place).is_set == 0) return;
    int64_t at = place;
    for (const auto& [step, explain] : recording->reporters) {
      const auto [wide, narrow, is_set] = ReportAt(at += sizeof(Report));
      if (is_set != 0)
        outcome->failures.try_emplace(step, explain(wide, narrow));
    }
  });
  return SubmitIfLong();
}

absl::Status Stream::SubmitIfLong() {
  return filling_->work > context_.capabilities.work_budget / 8
             ? Submit()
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
    filling_->encoder.Copy(*ring_, Stage(data.data(), size), to, offset, size);
    counters().bytes_staged += size;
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
  filling_->encoder.Copy(from, offset, to, 0, size);
  counters().bytes_staged += size;
  return Submit();
}

absl::Status Stream::Reserve(double work, int64_t arena_bytes,
                             absl::Span<const Touch> touches, bool continues) {
  STRIDA_RETURN_IF_ERROR(failure_);
  if (filling_ && (filling_->commands >= batch_commands_ ||
                   filling_->work + work > context_.capabilities.work_budget ||
                   filling_->arena_used + arena_bytes > kArenaBytes)) {
    batch_commands_ = std::min(2 * batch_commands_, kMostCommands);
    STRIDA_RETURN_IF_ERROR(Submit());
  }
  if (!filling_) {
    STRIDA_RETURN_IF_ERROR(Open());
    continues = false;
  }
  ++filling_->commands;
  filling_->work += work;
  for (const Touch& touch : touches) {
    touch.block->last_use.store(submitted_ + 1, std::memory_order_relaxed);
  }
  if (!continues && hazards_.Add(touches)) {
    filling_->encoder.Barrier();
    ++counters().barriers;
  }
  return absl::OkStatus();
}

absl::Status Stream::Open() {
  if (submitted_ - completed_ >= kBatches) {
    const uint64_t oldest = submitted_ + 1 - kBatches;
    STRIDA_RETURN_IF_ERROR(Fatal(Await(oldest), "wait for the device"));
    Retire(oldest);
  }
  STRIDA_RETURN_IF_ERROR(batches_[slot()].pool.Reset());
  STRIDA_ASSIGN_OR_RETURN(const Encoder encoder, BeginCommands());
  filling_ = Filling{encoder};
  if (context_.is_borrowed)
    encoder.Barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, kOurStages);
  return absl::OkStatus();
}

absl::StatusOr<Encoder> Stream::BeginCommands() {
  STRIDA_ASSIGN_OR_RETURN(
      VkCommandBuffer commands,
      batches_[slot()].pool.Begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
  return Encoder(context_.vk, commands, layout_, /*is_replayed=*/false);
}

absl::Status Stream::EndCommands() {
  VkCommandBuffer commands = filling_->encoder.commands();
  batches_[slot()].ended.push_back(commands);
  return Fatal(context_.vk.EndCommandBuffer(commands), "record work");
}

int64_t Stream::Claim(int64_t size) {
  const int64_t offset = slot() * kArenaBytes + filling_->arena_used;
  filling_->arena_used += (size + 15) / 16 * 16;
  return offset;
}

int64_t Stream::Stage(const void* data, int64_t size) {
  const int64_t offset = Claim(size);
  std::memcpy(ring_->mapped + offset, data, size);
  return offset;
}

Report Stream::ReportAt(int64_t place) const {
  Report report;
  std::memcpy(&report, ring_->mapped + place, sizeof report);
  return report;
}

absl::Status Stream::Submit() {
  if (!filling_ || !failure_.ok()) return failure_;
  // Whatever comes after a batch, on the queue or the host, sees its results.
  filling_->encoder.Barrier(kOurStages, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT |
                                            VK_PIPELINE_STAGE_HOST_BIT);
  hazards_.Clear();
  STRIDA_RETURN_IF_ERROR(EndCommands());
  filling_.reset();
  const std::vector<VkCommandBuffer>& buffers = batches_[slot()].ended;
  const uint64_t ticket = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
      .pNext = &signal,
      .commandBufferCount = static_cast<uint32_t>(buffers.size()),
      .pCommandBuffers = buffers.data(),
      .signalSemaphoreCount = 1,
      .pSignalSemaphores = &timeline_};
  const auto lock = LockQueue(context_.queue);
  STRIDA_RETURN_IF_ERROR(Fatal(
      context_.vk.QueueSubmit(context_.queue.handle, 1, &info, VK_NULL_HANDLE),
      "submit work"));
  submitted_ = ticket;
  ++counters().submits;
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
    for (auto& sequel : batches_[done].sequels) sequel();
    batches_[done].sequels.clear();
    batches_[done].ended.clear();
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
  counters.replays = counters_.replays;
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
