// libFuzzer's entry points for all the targets. run.sh is how to use it.
//
//   --target=NAME  chooses one
//   --seeds=DIR    writes its seeds there first

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/tools/checks/fuzz/target.h"

namespace {

const strida::fuzz::Target* target = nullptr;

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

// libFuzzer leaves alone the flags that start with two dashes.
int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  std::string_view seeds;
  for (std::string_view flag : absl::MakeSpan(*argv, *argc)) {
    if (absl::ConsumePrefix(&flag, "--seeds=")) seeds = flag;
    for (const strida::fuzz::Target& each : strida::fuzz::Targets()) {
      if (flag == absl::StrCat("--target=", each.name)) target = &each;
    }
  }
  if (target == nullptr) {
    std::cerr << "--target must be one of:";
    for (const auto& each : strida::fuzz::Targets()) {
      std::cerr << ' ' << each.name;
    }
    std::cerr << '\n';
    std::exit(2);
  }
  if (seeds.empty()) return 0;
  int count = 0;
  for (const std::string& seed : target->seeds()) {
    std::ofstream(absl::StrCat(seeds, "/seed", count++), std::ios::binary)
        << seed;
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const strida::fuzz::Verdict verdict = target->check({data, size});
  if (verdict.ok()) return 0;
  std::cerr << "FAULT: " << verdict.status() << '\n';
  std::abort();
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size,
                               uint32_t seed) {
  if (target->mutate != nullptr && seed % 5 != 0) {
    const std::string changed = target->mutate({data, size}, seed);
    if (!changed.empty() && changed.size() <= max_size) {
      return std::ranges::copy(changed, data).out - data;
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

}  // extern "C"
