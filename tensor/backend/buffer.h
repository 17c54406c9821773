#ifndef STRIDA_TENSOR_BACKEND_BUFFER_H_
#define STRIDA_TENSOR_BACKEND_BUFFER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "strida/tensor/backend/device.h"

namespace strida::backend {

// A device's memory. A backend derives from it and frees in the destructor,
// which may run on any thread and while queued work still uses the memory. The
// backend outlives its buffers.
class Buffer {
 public:
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  int64_t size() const { return size_; }  // In bytes.
  // The memory, on a device whose DeviceInfo says `is_host`; otherwise null.
  std::byte* host_data() const { return host_data_; }
  // Of the first byte, in the device's own space; 0 if it shares with no other.
  uint64_t address() const { return address_; }
  // Set once Device::Allocate, Import or Adopt has returned the buffer.
  const Device& device() const { return device_; }

  // A number for the present contents, which no other contents of any buffer
  // have, so it may key a rearranged copy. 0 if they can change unnoticed.
  uint64_t Version();
  // The library calls these: before it writes elements that had a value, and
  // when it hands out a way to write them that it cannot follow.
  void NoteWrite() {
    uint64_t version = version_.load(std::memory_order_relaxed);
    if (version > kUnnumbered) {
      version_.compare_exchange_strong(version, kUnnumbered);
    }
  }
  void NoteUntrackedWrites() { version_ = 0; }

 protected:
  Buffer(int64_t size, std::byte* host_data)
      : Buffer(size, host_data, reinterpret_cast<uintptr_t>(host_data)) {}
  // Where two buffers can share memory, `address` tells that they do.
  Buffer(int64_t size, std::byte* host_data, uint64_t address)
      : size_(size), host_data_(host_data), address_(address) {}

 private:
  friend class strida::Device;
  static constexpr uint64_t kUnnumbered = 1;

  int64_t size_;
  std::byte* host_data_;
  uint64_t address_;
  Device device_;
  std::atomic<uint64_t> version_ = kUnnumbered;
};

// Where an operand's element at index 0 lies. An input that is read through
// Op::kPosition has no buffer, and `offset` is that element's number.
struct Binding {
  Buffer* buffer;
  int64_t offset;  // In bytes.
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_BUFFER_H_
