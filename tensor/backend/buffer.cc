#include "strida/tensor/backend/buffer.h"

#include <atomic>
#include <cstdint>

namespace strida::backend {

uint64_t Buffer::Version() {
  constinit static std::atomic<uint64_t> last = kUnnumbered;
  uint64_t version = version_.load(std::memory_order_acquire);
  if (version != kUnnumbered) return version;
  const uint64_t next = ++last;
  return version_.compare_exchange_strong(version, next) ? next : version;
}

}  // namespace strida::backend
