#include "strida/tensor/dlpack/dlpack.h"

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status_matchers.h"
#include "absl/types/span.h"
#include "dlpack/dlpack.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using ::absl_testing::IsOk;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Another library's tensor: [[4, 5, 6], [1, 2, 3]], with its rows reversed.
struct Producer {
  DlpackPtr Lend() { return DlpackPtr(&managed); }

  int32_t values[6] = {1, 2, 3, 4, 5, 6};
  int64_t shape[2] = {2, 3};
  int64_t strides[2] = {-3, 1};
  int deletions = 0;
  DLManagedTensorVersioned managed = {
      {1, 0},
      this,
      [](DLManagedTensorVersioned* self) {
        ++static_cast<Producer*>(self->manager_ctx)->deletions;
      },
      0,
      {values, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, strides, 12}};
};

TEST(Dlpack, ImportsWithoutACopy) {
  Producer producer;
  {
    const TensorMut<> t = Must(FromDlpackMut(producer.Lend(), CpuDevice()));
    EXPECT_THAT(t, TensorEq<int32_t>({4, 5, 6, 1, 2, 3}, {2, 3}));
    ASSERT_THAT(t.Set<int32_t>({1, 0}, 9), IsOk());
    EXPECT_EQ(producer.values[0], 9);
    EXPECT_EQ(producer.deletions, 0);
  }
  EXPECT_EQ(producer.deletions, 1);
}

TEST(Dlpack, RefusesByNameAndStillDeletes) {
  const std::pair<std::function<void(Producer&)>, const char*> cases[] = {
      {[](Producer& p) { p.managed.version.major = 2; }, "version 2"},
      {[](Producer& p) { p.managed.flags = 1; }, "read-only"},
      {[](Producer& p) { p.managed.dl_tensor.device = {kDLCUDA, 0}; }, "host"},
      {[](Producer& p) { p.managed.dl_tensor.dtype.lanes = 4; }, "4 lanes"},
      {[](Producer& p) { p.managed.dl_tensor.dtype.bits = 4; }, "packed"},
      {[](Producer& p) { p.managed.dl_tensor.byte_offset = 13; }, "aligned"},
      {[](Producer& p) { p.managed.dl_tensor.ndim = -1; }, "rank -1"},
      {[](Producer& p) { p.shape[0] = -2; }, "negative"},
      {[](Producer& p) { p.strides[1] = INT64_MAX; }, "leaves a buffer"}};
  for (const auto& [damage, cause] : cases) {
    Producer producer;
    damage(producer);
    EXPECT_THAT(ErrorOf(FromDlpackMut(producer.Lend(), CpuDevice())),
                HasSubstr(cause));
    EXPECT_EQ(producer.deletions, 1) << cause;
  }
}

TEST(Dlpack, ExportKeepsTheTensorAlive) {
  const DlpackPtr managed =
      Must(ToDlpack(Must(Counting({2, 3}).Transpose().Slice({Range(1, 3)}))));
  const DLTensor& t = managed->dl_tensor;
  EXPECT_EQ(managed->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(t.dtype.code, kDLFloat);
  EXPECT_THAT(absl::MakeSpan(t.shape, t.ndim), ElementsAre(2, 2));
  EXPECT_THAT(absl::MakeSpan(t.strides, t.ndim), ElementsAre(1, 3));
  EXPECT_EQ(static_cast<const float*>(t.data)[3], 4);
}

TEST(Dlpack, EveryDTypeButTheQuantizedRoundTrips) {
  for (int i = 0; i < kNumDTypes; ++i) {
    const auto dtype = static_cast<DType>(i);
    Tensor<> t = Must(Eval(AsType(Counting(2), dtype)));
    auto managed = ToDlpackMut(t);
    ASSERT_EQ(managed.ok(), dtype < DType::kQI8) << dtype;
    if (!managed.ok()) continue;
    EXPECT_THAT(FromDlpack(*std::move(managed), CpuDevice()), TensorBitsEq(t));
  }
}

}  // namespace
}  // namespace strida
