#include "strida/device/cpu/runtime/worker_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hwy/cache_control.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/os/threads.h"

namespace strida::internal::cpu {
namespace {

// Long enough to bridge the gap between one kernel and the next.
constexpr std::chrono::microseconds kSpinTime{100};

// Whether `done` came true within kSpinTime. With `yields`, a thread that has
// work for this processor, as the caller may, does not wait for the spin.
template <typename Condition>
bool SpinUntil(Condition done, bool yields) {
  const auto spin = [&] {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
    return false;
  };
  if (spin()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    if (yields) std::this_thread::yield();
    if (spin()) return true;
  }
  return false;
}

// The workers of one process, and all that they share.
class Crew {
 public:
  explicit Crew(int num_threads) : shares_(num_threads) {}

  ~Crew() {
    stopping_ = true;
    state_ += kNextJob;
    WakeSleepers();
    workers_.clear();
  }

  int num_threads() const { return static_cast<int>(shares_.size()); }
  bool is_in_this_process() const { return fork_count_ == os::ForkCount(); }

  void ParallelFor(int count, absl::FunctionRef<void(int)> task) {
    if (busy_.exchange(true, std::memory_order_acquire)) {
      for (int i = 0; i < count; ++i) task(i);
      return;
    }
    if (!started_) StartWorkers();
    task_ = &task;
    const int64_t threads = num_threads();
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / threads;
    }
    state_ += kNextJob + kOpen;
    if (sleepers_ != 0) WakeSleepers();
    Work(0);
    // A worker that has not joined by now is not waited for.
    state_ -= kOpen;
    const auto all_left = [&] { return state_ % kOpen == 0; };
    if (!SpinUntil(all_left, /*yields=*/false)) {
      while (!all_left()) std::this_thread::yield();
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  // The fields of `state_`, above the count of workers inside the job.
  static constexpr uint64_t kOpen = uint64_t{1} << 20;
  static constexpr uint64_t kNextJob = kOpen * 2;

  // Each thread starts on the same share of every job, whose data is then still
  // in its cache, and goes on to what is left of the others'.
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void StartWorkers() {
    started_ = true;
    for (int i = 1; i < num_threads(); ++i) {
      workers_.push_back(os::Thread::Start([this, i] { Serve(i); }));
    }
  }

  void WakeSleepers() {
    // Taking the lock waits out a worker between its check and its sleep.
    {
      const std::scoped_lock lock(mutex_);
    }
    wake_.notify_all();
  }

  void Work(int self) {
    for (int i = 0; i < num_threads(); ++i) {
      Share& share = shares_[(self + i) % num_threads()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index =
            share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(static_cast<int>(index));
      }
    }
  }

  void Serve(int self) {
    uint64_t seen = 0;
    const auto has_news = [&] { return state_ / kNextJob != seen; };
    while (true) {
      if (!SpinUntil(has_news, /*yields=*/true)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, has_news);
        --sleepers_;
      }
      uint64_t state = state_;
      while ((state & kOpen) != 0 &&
             !state_.compare_exchange_weak(state, state + 1)) {
      }
      if (stopping_) return;
      seen = state / kNextJob;
      if ((state & kOpen) != 0) {
        Work(self);
        --state_;
      }
    }
  }

  alignas(64) std::atomic<uint64_t> state_ = 0;
  const absl::FunctionRef<void(int)>* task_ = nullptr;
  alignas(64) std::atomic<bool> busy_ = false;
  bool started_ = false;
  alignas(64) std::vector<Share> shares_;
  const uint64_t fork_count_ = os::ForkCount();
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::unique_ptr<os::Thread>> workers_;
};

// The child of a fork abandons its parent's crew, which may be amid a job, and
// whose destructor would wait for threads that are not there.
class WorkerPool final : public ThreadPool {
 public:
  explicit WorkerPool(int num_threads)
      : num_threads_(num_threads), crew_(new Crew(num_threads)) {}

  ~WorkerPool() override {
    if (const Crew* crew = crew_; crew->is_in_this_process()) delete crew;
  }

  int num_threads() const override { return num_threads_; }

  void ParallelFor(int count, absl::FunctionRef<void(int)> task) override {
    Crew* crew = crew_;
    if (!crew->is_in_this_process()) {
      auto fresh = std::make_unique<Crew>(num_threads_);
      if (crew_.compare_exchange_strong(crew, fresh.get())) {
        crew = fresh.release();
      }
    }
    crew->ParallelFor(count, task);
  }

 private:
  const int num_threads_;
  std::atomic<Crew*> crew_;
};

}  // namespace

std::shared_ptr<ThreadPool> NewWorkerPool(int num_threads) {
  return std::make_shared<WorkerPool>(num_threads);
}

}  // namespace strida::internal::cpu
