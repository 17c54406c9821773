// A ForkDelay passes a gate. A fork closes the gate, and goes ahead once every
// other thread has come out.

#include "strida/tensor/core/os/fork.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <thread>

namespace strida::os {
namespace {

constexpr std::chrono::microseconds kNap{50};

// The threads inside are counted in several cache lines, to spare them from
// contending for one.
struct alignas(64) Counter {
  std::atomic<int> inside = 0;
};
constinit Counter counters[32];
constinit std::atomic<unsigned> next_counter = 0;
constinit std::atomic<bool> is_closed = false;
constinit std::atomic<uint64_t> fork_count = 0;
constinit std::mutex one_fork_at_a_time;

struct ThisThread {
  Counter* counter;
  int depth;
};
constinit thread_local ThisThread self = {};

void GoIn() {
  if (self.depth++ != 0) return;
  if (self.counter == nullptr) {
    self.counter = &counters[next_counter++ % std::size(counters)];
  }
  for (++self.counter->inside; is_closed; ++self.counter->inside) {
    --self.counter->inside;
    while (is_closed) std::this_thread::sleep_for(kNap);
  }
}

void ComeOut() {
  if (--self.depth == 0) --self.counter->inside;
}

bool IsAloneInside() {
  int inside = 0;
  for (const Counter& counter : counters) inside += counter.inside;
  return inside == 1;
}

// The forking thread goes in itself, so that other handlers may use the
// library.
void BeforeFork() {
  one_fork_at_a_time.lock();
  GoIn();
  for (int64_t patience = 16;; patience *= 2) {
    is_closed = true;
    for (int64_t naps = 0; naps < patience; ++naps) {
      if (IsAloneInside()) return;
      std::this_thread::sleep_for(kNap);
    }
    // A thread inside may be waiting for one at the gate.
    is_closed = false;
    std::this_thread::sleep_for(patience / 4 * kNap);
  }
}

void AfterFork() {
  is_closed = false;
  ComeOut();
  one_fork_at_a_time.unlock();
}

void AfterForkInChild() {
  ++fork_count;
  // A thread that was turning back at the gate is still counted.
  for (Counter& counter : counters) {
    counter.inside = &counter == self.counter ? 1 : 0;
  }
  AfterFork();
}

// At start-up, since a fork could interrupt a first use.
[[maybe_unused]] const int kRegistered =
    pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);

}  // namespace

uint64_t ForkCount() { return fork_count; }
void ForkDelay::Enter() { GoIn(); }
void ForkDelay::Leave() { ComeOut(); }

}  // namespace strida::os
