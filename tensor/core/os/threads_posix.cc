#include "strida/tensor/core/os/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "strida/tensor/core/os/cpu_quota.h"

namespace strida::os {
namespace {

class PosixThread final : public Thread {
 public:
  explicit PosixThread(absl::AnyInvocable<void()> body)
      : body_(std::move(body)),
        started_(pthread_create(&handle_, nullptr, Main, this) == 0) {}
  ~PosixThread() override {
    if (started_) pthread_join(handle_, nullptr);
  }

  bool started() const { return started_; }

 private:
  static void* Main(void* self) {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "strida");
#elif defined(__APPLE__)
    pthread_setname_np("strida");
#endif
    static_cast<PosixThread*>(self)->body_();
    return nullptr;
  }

  absl::AnyInvocable<void()> body_;
  pthread_t handle_{};
  bool started_;
};

int AllowedByAffinity() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int AvailableProcessors() {
  const int64_t allowed = AllowedByAffinity();
  return static_cast<int>(std::min(allowed, CpuQuota().value_or(allowed)));
}

std::unique_ptr<Thread> Thread::Start(absl::AnyInvocable<void()> body) {
  auto thread = std::make_unique<PosixThread>(std::move(body));
  return thread->started() ? std::move(thread) : nullptr;
}

}  // namespace strida::os
