#include "strida/device/cpu/kernels/packed_matrix.h"

#include <cstdint>
#include <numeric>

#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/worker_pool.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kRows = 70;
constexpr int64_t kColumns = 128;

TEST(PackedMatrix, IsSharedWhileUnwrittenAndWithinTheLimit) {
  const Routines& routines = SupportedRoutines().front();
  const PackedMatrix layout(Packer(DType::kF32, routines), kRows, kColumns, 32);
  Context context(routines, NewWorkerPool(2), /*cache_bytes=*/0,
                  /*weight_bytes=*/2 * layout.bytes());
  const auto buffer = context.memory().NewBuffer(kRows * kColumns * 4).value();
  const absl::Span<float> weights(At<float>(AddressOf(buffer->host_data())),
                                  kRows * kColumns);
  std::iota(weights.begin(), weights.end(), 0);
  const auto share = [&] {
    return layout.Share(*buffer, {AddressOf(weights.data()), kColumns, 1},
                        context);
  };

  auto first = share();
  ASSERT_NE(first, nullptr);
  EXPECT_EQ(share(), first);
  EXPECT_EQ(*At<float>(AddressOf(first.get()) + layout.Offset(64, 64)),
            weights[64 * kColumns + 64]);

  buffer->NoteWrite();
  const auto second = share();
  ASSERT_NE(second, nullptr);
  EXPECT_NE(second, first);
  EXPECT_EQ(share(), second);

  buffer->NoteWrite();
  EXPECT_EQ(share(), nullptr);
  first.reset();
  EXPECT_NE(share(), nullptr);

  buffer->NoteUntrackedWrites();
  EXPECT_EQ(share(), nullptr);
}

}  // namespace
}  // namespace strida::internal::cpu
