#ifndef STRIDA_DEVICE_CPU_KERNELS_BLOCK_PROGRAM_H_
#define STRIDA_DEVICE_CPU_KERNELS_BLOCK_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

// A Program compiled to calls of SIMD loops over contiguous arrays. The arrays
// are cut into blocks so short that the values between loops stay in L1.
class BlockProgram {
 public:
  struct Operand {
    DType dtype;
    bool uniform = false;     // One element stands for the whole array.
    bool streamed = false;    // An output that is written past the cache.
    int64_t fetch_ahead = 0;  // How many bytes on to prefetch, if any.
  };

  // `operands` are the inputs and then the outputs. Op::kPosition reads its
  // input as Op::kInput does, and Op::kProduct reads the last input.
  static absl::StatusOr<BlockProgram> Compile(
      const backend::Program& program, absl::Span<const Operand> operands,
      const Routines& routines);

  int64_t scratch_bytes() const { return scratch_bytes_; }
  double nanoseconds_per_element() const { return nanoseconds_; }

  // One thread's use of the program.
  class Runner {
   public:
    Runner(const BlockProgram& program, absl::Span<const uint64_t> scalars,
           std::byte* scratch);

    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner();

    // Set before each Run, which changes it: the inputs, then the outputs.
    std::byte*& operand(int index) { return slots_[index]; }
    void Run(int64_t count);

   private:
    void RunFetching(int64_t count);
    void RunRemainder(int64_t count);

    const BlockProgram& program_;
    std::byte* scratch_;
    std::byte** slots_;
  };

 private:
  class Compiler;

  // Slots are the operands followed by the registers.
  struct Step {
    Loop loop;
    int out;
    int arguments[3];
    int uniform;
  };
  struct Constant {
    Loop splat;
    int slot;
    bool is_scalar;
    uint64_t immediate;
  };
  // An operand that is a whole array.
  struct Array {
    int slot;
    int size;
    bool is_output;
    int64_t spare;  // A granule of scratch for the array's remainder.
  };

  struct Fetch {
    int slot;
    int size;
    int64_t ahead;
  };

  static void Execute(absl::Span<const Step> steps, std::byte* const* slots,
                      int64_t count);

  std::vector<Constant> constants_;
  std::vector<Step> constant_steps_;  // Once for each Runner.
  std::vector<Step> uniform_steps_;   // Once for each Run.
  std::vector<Step> block_steps_;
  std::vector<Array> arrays_;
  std::vector<Fetch> fetches_;
  bool streams_ = false;
  std::vector<int64_t> register_offsets_;
  int num_operands_ = 0;
  int64_t block_ = 0;
  int64_t fetch_share_ = 0;  // In elements.
  int64_t scratch_bytes_ = 0;
  double nanoseconds_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_BLOCK_PROGRAM_H_
