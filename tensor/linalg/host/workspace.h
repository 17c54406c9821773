#ifndef STRIDA_TENSOR_LINALG_HOST_WORKSPACE_H_
#define STRIDA_TENSOR_LINALG_HOST_WORKSPACE_H_

// The threads and the memory that a factorization works with.
//
// Want of memory is noted in the Workspace, and the function that met it
// returns with its work undone. So none returns a Status for it, and each must
// bear any values in its matrices. The routine then fails.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/linalg/host/loops.h"
#include "strida/tensor/linalg/host/matrix.h"

namespace strida::internal::linalg {

// For one thread at a time.
class Workspace {
 public:
  // Calls `work` on this thread, with a Workspace that may wake others or not.
  // Fails if any of it lacked memory.
  static absl::Status Lend(backend::Host& host, bool has_threads,
                           absl::FunctionRef<void(Workspace&)> work);

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Calls `body` for each item, on any threads, roughly in order. It must use
  // the Workspace that it is given. `nanoseconds` is a rough time for all. An
  // item of one number tends to get one thread, and so the same cache.
  using Body = absl::FunctionRef<void(int64_t item, Workspace&)>;
  void ForEach(int64_t begin, int64_t end, double nanoseconds, Body body);
  void ForEach(int64_t items, double nanoseconds, Body body) {
    ForEach(0, items, nanoseconds, body);
  }
  // How many threads ForEach has. No result may depend on it.
  int threads() const { return has_threads_ ? shared_.host.num_threads() : 1; }
  // Whether all memory has been had so far.
  bool ok() const { return !shared_.starved; }

  backend::Host& host() const { return shared_.host; }
  std::byte* product_scratch() const { return scratch_ + kArenaBytes; }
  template <typename R>
  const Loops<R>& loops() const {
    if constexpr (std::is_same_v<R, float>) {
      return shared_.loops.f32;
    } else {
      return shared_.loops.f64;
    }
  }

 private:
  friend class Scope;
  static constexpr int64_t kArenaBytes = 1 << 20;

  struct Shared {
    backend::Host& host;
    const AllLoops& loops;
    int64_t scratch_bytes;
    std::atomic<bool> starved = false;
  };

  Workspace(Shared& shared, std::byte* scratch, bool has_threads)
      : shared_(shared), scratch_(scratch), has_threads_(has_threads) {}

  Shared& shared_;
  std::byte* scratch_;
  int64_t used_ = 0;
  bool has_threads_;
};

// Memory with any values, until the end of a C++ scope. Only a Workspace's
// latest Scope may be asked. Ask for all that is needed, and then check ok().
class Scope {
 public:
  explicit Scope(Workspace& workspace)
      : workspace_(workspace), used_before_(workspace.used_) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { workspace_.used_ = used_before_; }

  // Aligned to a cache line.
  template <typename T>
  T* Array(int64_t count) {
    return static_cast<T*>(Take(count, sizeof(T)));
  }
  template <typename T>
  Matrix<T> RowMajor(int64_t rows, int64_t columns) {
    const int64_t pitch = Pitch(columns, sizeof(T));
    return {static_cast<T*>(Take(rows, pitch * sizeof(T))), rows, columns,
            pitch, 1};
  }
  template <typename T>
  Matrix<T> ColumnMajor(int64_t rows, int64_t columns) {
    const int64_t lines = columns, length = rows;
    return RowMajor<T>(lines, length).Transposed();
  }

  bool ok() const { return workspace_.ok(); }
  Workspace& workspace() const { return workspace_; }

  // For rows of `count` elements of `size` bytes: whole cache lines, unless the
  // rows are very short, and spread over the cache's sets.
  static int64_t Pitch(int64_t count, int64_t size) {
    if (count * size <= 32) return count;
    const int64_t lines = (count * size + 63) / 64;
    return (lines > 8 ? lines | 1 : lines) * (64 / size);
  }

 private:
  void* Take(int64_t count, int64_t size);

  Workspace& workspace_;
  int64_t used_before_;
  std::vector<std::shared_ptr<backend::Buffer>> large_;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_WORKSPACE_H_
