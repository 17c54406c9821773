// A program for process_test.cc. With work both running and only recorded, it
// forks a child for each thing that one might do, and prints how they ended.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "strida/device/registry.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"

namespace strida::vulkan {
namespace {

Tensor<float> x;  // All that keeps the device open.

bool Exits() { return true; }

bool Drops() {
  x = {};
  return true;
}

bool Uses() {
  const Device gpu = x.device();
  for (const absl::Status& status :
       {x.ToVector().status(), x.Mut().Set({0}, 1.0F), Assign(x.Mut(), x + 1),
        Assign(x.Mut(), x * x), Eval(x + 1).status(), gpu.Flush(), gpu.Wait(),
        ReleaseCachedMemory(gpu)}) {
    if (!absl::StrContains(status.message(), "forked")) return false;
  }
  return IsLost(gpu);
}

bool Reopens() {
  const Device gpu = Must(OpenDevice("vulkan"));
  return Must(Must(Eval<float>(Ramp(4, gpu) + 1)).At({3})) == 4;
}

// Its wait status, which is 0 if `child` returned true in time.
int Fork(bool (*child)()) {
  const bool is_queued = Eval(x + 1).ok() && x.device().Flush().ok() &&
                         Assign(x.Mut(), x + 1).ok();
  if (!is_queued || std::fflush(stdout) != 0) return -1;
  const pid_t id = fork();
  if (id == 0) {
    alarm(60);
    std::exit(child() ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
  }
  int status = -1;
  waitpid(id, &status, 0);
  return status;
}

void Run() {
  x = Ramp(1 << 20, Must(OpenDevice("vulkan")));
  absl::PrintF("exits: %d\n", Fork(Exits));
  absl::PrintF("drops: %d\n", Fork(Drops));
  absl::PrintF("uses: %d\n", Fork(Uses));
  absl::PrintF("reopens: %d\n", Fork(Reopens));
  absl::PrintF("parent: %d\n", Must(x.At({0})) == 4);
}

}  // namespace
}  // namespace strida::vulkan

int main() { strida::vulkan::Run(); }
