#include "strida/tensor/backend/device.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/schedule_cache.h"
#include "strida/tensor/core/annotate.h"

namespace strida {
namespace {

absl::Status NoDeviceError() {
  return internal::Invalid("no device: open one with OpenDevice or CpuDevice");
}

class ImportedBuffer final : public backend::Buffer {
 public:
  ImportedBuffer(std::byte* data, int64_t size,
                 std::shared_ptr<const void> owner)
      : Buffer(size, data), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

}  // namespace

struct Device::State {
  std::unique_ptr<backend::Backend> backend;
  internal::ScheduleCache schedules;  // Declared last to be destroyed first.
};

Device::Device(std::unique_ptr<backend::Backend> backend) {
  if (backend == nullptr) return;
  state_ = std::make_shared<State>();
  state_->backend = std::move(backend);
}

const DeviceInfo& Device::info() const {
  if (state_) return state_->backend->info();
  static const absl::NoDestructor<DeviceInfo> kNone(
      DeviceInfo{"none", "no device"});
  return *kNone;
}

absl::Status Device::Flush() const {
  return state_ ? state_->backend->Flush() : NoDeviceError();
}

absl::Status Device::Wait() const {
  return state_ ? state_->backend->Wait() : NoDeviceError();
}

void Device::ReleaseIdleMemory() const {
  if (state_) state_->backend->ReleaseIdleMemory();
}

backend::Backend* Device::backend() const {
  return state_ ? state_->backend.get() : nullptr;
}

absl::StatusOr<std::shared_ptr<backend::Buffer>> Device::Allocate(
    int64_t size) const {
  if (!state_) return NoDeviceError();
  auto buffer = state_->backend->Allocate(size);
  if (buffer.ok()) Adopt(**buffer);
  return buffer;
}

absl::StatusOr<std::shared_ptr<backend::Buffer>> Device::Import(
    std::byte* data, int64_t size, std::shared_ptr<const void> owner) const {
  if (!state_) return NoDeviceError();
  if (!info().is_host) {
    return internal::Invalid(name(), " cannot use host memory without a copy");
  }
  auto buffer = std::make_shared<ImportedBuffer>(data, size, std::move(owner));
  Adopt(*buffer);
  return buffer;
}

void Device::Adopt(backend::Buffer& buffer) const { buffer.device_ = *this; }

internal::ScheduleCache& internal::SchedulesOf(const Device& device) {
  return device.state_->schedules;
}

}  // namespace strida
