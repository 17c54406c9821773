#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/types/span.h"
#include "hwy/cache_control.h"
#include "strida/device/cpu/kernels/block_program.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {

inline void BlockProgram::Execute(absl::Span<const Step> steps,
                                  std::byte* const* slots, int64_t count) {
  for (const Step& step : steps) {
    step.loop(slots[step.out], slots[step.arguments[0]],
              slots[step.arguments[1]], slots[step.arguments[2]], count,
              step.uniform);
  }
}

BlockProgram::Runner::Runner(const BlockProgram& program,
                             absl::Span<const uint64_t> scalars,
                             std::byte* scratch)
    : program_(program),
      scratch_(scratch),
      slots_(reinterpret_cast<std::byte**>(scratch)) {
  std::byte** slot = slots_ + program.num_operands_;
  for (const int64_t offset : program.register_offsets_) {
    *slot++ = scratch + offset;
  }
  for (const Constant& constant : program.constants_) {
    const uint64_t* bits =
        constant.is_scalar ? &scalars[constant.immediate] : &constant.immediate;
    constant.splat(slots_[constant.slot], bits, nullptr, nullptr, kGranule, 0);
  }
  Execute(program.constant_steps_, slots_, kGranule);
}

BlockProgram::Runner::~Runner() {
  if (program_.streams_) hwy::FlushStream();
}

// Only a block's first and last steps touch memory, which would idle during the
// others. So each step is preceded by its share of a later block's prefetches.
inline void BlockProgram::Runner::RunFetching(int64_t count) {
  int64_t done = 0;
  for (const Step& step : program_.block_steps_) {
    const int64_t next = std::min(count, done + program_.fetch_share_);
    for (const Fetch& fetch : program_.fetches_) {
      const std::byte* ahead = slots_[fetch.slot] + fetch.ahead;
      for (int64_t i = done * fetch.size; i < next * fetch.size; i += 64) {
        hwy::Prefetch(ahead + i);
      }
    }
    done = next;
    Execute({&step, 1}, slots_, count);
  }
}

void BlockProgram::Runner::Run(int64_t count) {
  Execute(program_.uniform_steps_, slots_, kGranule);
  while (count >= kGranule) {
    const int64_t block = std::min(count, program_.block_) & -kGranule;
    if (program_.fetches_.empty()) {
      Execute(program_.block_steps_, slots_, block);
    } else {
      RunFetching(block);
    }
    for (const Array& array : program_.arrays_) {
      slots_[array.slot] += block * array.size;
    }
    count -= block;
  }
  if (count != 0) RunRemainder(count);
}

void BlockProgram::Runner::RunRemainder(int64_t count) {
  // An output's own address waits behind its spare granule.
  const auto saved = [&](const Array& array) -> std::byte*& {
    return *reinterpret_cast<std::byte**>(scratch_ + array.spare +
                                          kGranule * array.size);
  };
  for (const Array& array : program_.arrays_) {
    std::byte* spare = scratch_ + array.spare;
    std::byte* own = std::exchange(slots_[array.slot], spare);
    if (array.is_output) {
      saved(array) = own;
    } else {
      std::memcpy(spare, own, count * array.size);
    }
  }
  Execute(program_.block_steps_, slots_, kGranule);
  for (const Array& array : program_.arrays_) {
    if (!array.is_output) continue;
    std::memcpy(saved(array), slots_[array.slot], count * array.size);
  }
}

}  // namespace strida::internal::cpu
