#ifndef STRIDA_TENSOR_BACKEND_DEVICE_H_
#define STRIDA_TENSOR_BACKEND_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace strida {

class Device;
namespace backend {
class Backend;
class Buffer;
}  // namespace backend
namespace internal {
class ScheduleCache;
class WeakDevice;
ScheduleCache& SchedulesOf(const Device& device);
}  // namespace internal

struct DeviceInfo {
  std::string name = {};         // As OpenDevice takes it: "cpu", "vulkan:0".
  std::string description = {};  // The hardware, for people.
  // Whether buffers are ordinary memory and work is done when a call returns.
  bool is_host = false;
};

// A shared handle to a place where tensors live and compute. Tensors keep their
// device open. Copies are equal, and one may be used from many threads at once.
class Device {
 public:
  // No device: what needs one gives an error.
  Device() = default;
  explicit Device(std::unique_ptr<backend::Backend> backend);

  explicit operator bool() const { return state_ != nullptr; }
  const DeviceInfo& info() const;
  std::string_view name() const { return info().name; }

  // Starts the queued work without waiting for it.
  absl::Status Flush() const;
  // Finishes the queued work, and returns the first error of any thread's that
  // no read has returned.
  absl::Status Wait() const;
  // Gives the system back the freed memory that the device keeps for reuse.
  void ReleaseIdleMemory() const;

  friend bool operator==(const Device& a, const Device& b) = default;
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Device& device) {
    sink.Append(device.name());
  }

  // The rest is for those who write backends.

  // Null for no device.
  backend::Backend* backend() const;
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(int64_t size) const;
  // A buffer over the caller's memory, on a host device. It holds `owner`.
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Import(
      std::byte* data, int64_t size, std::shared_ptr<const void> owner) const;
  // Marks a buffer that the backend made by other means as this device's.
  void Adopt(backend::Buffer& buffer) const;

 private:
  friend class internal::WeakDevice;
  friend internal::ScheduleCache& internal::SchedulesOf(const Device& device);
  struct State;

  std::shared_ptr<State> state_;
};

namespace internal {

// Remembers a device without keeping it open.
class WeakDevice {
 public:
  WeakDevice() = default;
  explicit WeakDevice(const Device& device) : state_(device.state_) {}

  // The device if it is still open, and otherwise no device.
  Device Lock() const {
    Device device;
    device.state_ = state_.lock();
    return device;
  }

 private:
  std::weak_ptr<Device::State> state_;
};

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_TENSOR_BACKEND_DEVICE_H_
