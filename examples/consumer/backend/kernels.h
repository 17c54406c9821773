#ifndef APP_BACKEND_KERNELS_H_
#define APP_BACKEND_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"

namespace app {

// Memory that strida cannot see, as an accelerator's would be.
class Memory final : public strida::backend::Buffer {
 public:
  // Takes over `data`, which came from malloc.
  Memory(int64_t size, void* data) : Buffer(size, nullptr), data_(data) {}
  ~Memory() override { std::free(data_); }

  static std::byte* At(strida::backend::Binding binding) {
    void* data = static_cast<Memory*>(binding.buffer)->data_;
    return static_cast<std::byte*>(data) + binding.offset;
  }

 private:
  void* data_;
};

// Runs one of the seven kernels that every backend must have.
absl::Status RunKernel(const strida::backend::Kernel& kernel,
                       absl::Span<const strida::backend::Binding> operands,
                       absl::Span<const uint64_t> scalars);

}  // namespace app

#endif  // APP_BACKEND_KERNELS_H_
