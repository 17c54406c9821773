#include "strida/device/cpu/simd/routines.h"

#include <cstdint>
#include <map>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/types/span.h"
#include "hwy/highway.h"
#include "hwy/targets.h"
#include "hwy/x86_cpuid.h"

namespace strida::internal::cpu {

// Each of these is defined, for each target, by the file of its name.
#define STRIDA_DECLARE(TARGET, N)                                           \
  namespace N {                                                             \
  Install InstallArithmetic, InstallCasts, InstallCopies, InstallDots,      \
      InstallFolds, InstallGemm, InstallMath, InstallRows, InstallSortKeys, \
      InstallWinograd;                                                      \
  }
#define STRIDA_LIST(TARGET, N)                                               \
  {TARGET,                                                                   \
   {N::InstallArithmetic, N::InstallCasts, N::InstallCopies, N::InstallDots, \
    N::InstallFolds, N::InstallGemm, N::InstallMath, N::InstallRows,         \
    N::InstallSortKeys, N::InstallWinograd}},

using Install = void(Routines& routines);
HWY_VISIT_TARGETS(STRIDA_DECLARE)

namespace {

// As in targets.bzl.
constexpr int64_t kDotTargets = HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16;

std::vector<Routines> InstallSupported() {
  // Highway gives better targets lower bits.
  const std::map<int64_t, std::vector<Install*>> installers = {
      HWY_VISIT_TARGETS(STRIDA_LIST)};
  int64_t supported = hwy::SupportedTargets() | HWY_STATIC_TARGET;
  // Highway keeps that target for AMD, though these have all that it uses.
  if ((supported & HWY_AVX3_SPR) != 0) supported |= HWY_AVX3_ZEN4;
  std::vector<Routines> tables;
  for (int64_t left = supported & (kDotTargets | HWY_TARGETS); left != 0;
       left &= left - 1) {
    const int64_t target = left & -left;
    const int64_t plain = left & HWY_TARGETS;
    const std::vector<Install*>& parts = installers.at(plain & -plain);
    Routines& routines = tables.emplace_back();
    routines.target = hwy::TargetName(target);
    routines.targets = left;
#if HWY_ARCH_X86
    routines.feeds_lone_loops = hwy::x86::IsAMD();
#endif
    for (Install* install : parts) install(routines);
  }
  return tables;
}

}  // namespace

absl::Span<const Routines> SupportedRoutines() {
  static const absl::NoDestructor<std::vector<Routines>> kTables(
      InstallSupported());
  return *kTables;
}

}  // namespace strida::internal::cpu
