#include "strida/tensor/core/os/threads.h"

#include <process.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {
namespace {

class WindowsThread final : public Thread {
 public:
  explicit WindowsThread(absl::AnyInvocable<void()> body)
      : body_(std::move(body)),
        handle_(reinterpret_cast<HANDLE>(
            _beginthreadex(nullptr, 0, Main, this, 0, nullptr))) {}
  ~WindowsThread() override {
    if (started()) WaitForSingleObject(handle_.get(), INFINITE);
  }

  bool started() const { return handle_ != nullptr; }

 private:
  static unsigned __stdcall Main(void* self) {
    static_cast<WindowsThread*>(self)->body_();
    return 0;
  }

  absl::AnyInvocable<void()> body_;
  os::OwnedHandle handle_;
};

}  // namespace

// A mask covers one group of at most 64 processors. A process spans all groups
// since Windows 11 and Server 2022, and before them it keeps to one.
int AvailableProcessors() {
  const HANDLE process = GetCurrentProcess();
  USHORT groups[64];
  USHORT num_groups = std::size(groups);
  int count = 0;
  if (GetProcessGroupAffinity(process, &num_groups, groups) && num_groups > 1) {
    for (int i = 0; i < num_groups; ++i) {
      count += static_cast<int>(GetActiveProcessorCount(groups[i]));
    }
  } else if (DWORD_PTR mask = 0, system_mask = 0;
             GetProcessAffinityMask(process, &mask, &system_mask)) {
    count = std::popcount(mask);
  }
  return std::max(1, count);
}

std::unique_ptr<Thread> Thread::Start(absl::AnyInvocable<void()> body) {
  auto thread = std::make_unique<WindowsThread>(std::move(body));
  return thread->started() ? std::move(thread) : nullptr;
}

}  // namespace strida::os
