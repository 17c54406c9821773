#include "strida/device/vulkan/interop.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/testing/host_program.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

using ::absl::StatusCode;
using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Interop, ComputesInTheProgramsOwnBuffer) {
  HostProgram program(256, Validated());
  const Device gpu = Must(Adopt(program.external()));
  std::fill_n(program.mapped(), 64, -1.0F);
  program.Record([&](VkCommandBuffer commands) {
    STRIDA_VULKAN_CALL(program.context(), CmdFillBuffer, commands,
                       program.buffer(), 16, 20, std::bit_cast<uint32_t>(2.0F));
  });
  program.Submit();

  bool is_released = false;
  {
    const TensorMut<> x =
        Must(WrapBuffer(Must(ImportBuffer(gpu, {program.buffer(), 16, 20},
                                          [&] { is_released = true; })),
                        Layout::Contiguous(5), DType::kF32));
    EXPECT_THAT(x.ToVector<float>(),
                absl_testing::IsOkAndHolds(ElementsAre(2, 2, 2, 2, 2)));
    ASSERT_THAT(Assign(x, x * Ramp(5, gpu)), IsOk());
    EXPECT_FALSE(is_released);
  }
  EXPECT_TRUE(is_released);
  EXPECT_THAT(absl::MakeSpan(program.mapped() + 3, 7),
              ElementsAre(-1, 0, 2, 4, 6, 8, -1));
}

TEST(Interop, TwoImportsOfOneRangeAreSeenToOverlap) {
  constexpr int64_t kCount = 4096;
  HostProgram program(4 * kCount, Validated());
  const Device gpu = Must(Adopt(program.external()));
  const auto import = [&] {
    return Must(WrapBuffer(
        Must(ImportBuffer(gpu, {program.buffer(), 0, 4 * kCount}, nullptr)),
        Layout::Contiguous(kCount), DType::kF32));
  };
  const TensorMut<> a = import();
  const TensorMut<> b = import();
  ASSERT_THAT(Assign(a, Ramp(kCount, gpu)), IsOk());
  ASSERT_THAT(Assign(a, Flip(b, 0)), IsOk());
  EXPECT_TRUE(
      Must(Must(Eval<bool>(All(b == Flip(Ramp(kCount, gpu), 0)))).Item()));
}

TEST(Interop, TheProgramReadsATensorsBuffer) {
  HostProgram program(12, Validated());
  const Device gpu = Must(Adopt(program.external()));
  const auto buffer = Must(gpu.Allocate(12));
  ASSERT_THAT(Assign(WrapBuffer(buffer, Layout::Contiguous(3), DType::kF32),
                     Ramp(3, gpu) + 10),
              IsOk());
  ASSERT_THAT(gpu.Flush(), IsOk());
  const BufferRange range = Must(ExportBuffer(*buffer));
  program.Record([&](VkCommandBuffer commands) {
    const VkBufferCopy region = {static_cast<VkDeviceSize>(range.offset), 0,
                                 12};
    program.context().vk.CmdCopyBuffer(commands, range.buffer, program.buffer(),
                                       1, &region);
  });
  program.Submit();
  program.WaitIdle();
  EXPECT_THAT(absl::MakeSpan(program.mapped(), 3), ElementsAre(10, 11, 12));
}

TEST(Interop, ReadsAndWritesFollowTheProgramsWorkOnATensorsBuffer) {
  HostProgram program(16, Validated());
  const Device gpu = Must(Adopt(program.external()));
  // Large enough that the fill is still running when the host goes on.
  constexpr int64_t kCount = 1 << 24;
  const auto buffer = Must(gpu.Allocate(4 * kCount));
  const TensorMut<> x =
      Must(WrapBuffer(buffer, Layout::Contiguous(kCount), DType::kI32));
  const BufferRange range = Must(ExportBuffer(*buffer));
  const auto fill = [&](uint32_t value) {
    program.WaitIdle();
    program.Record([&](VkCommandBuffer commands) {
      STRIDA_VULKAN_CALL(program.context(), CmdFillBuffer, commands,
                         range.buffer, range.offset, range.size, value);
    });
    program.Submit();
  };
  fill(7);
  EXPECT_EQ(Must(x.At<int32_t>({-1})), 7);
  fill(8);
  const int32_t nine = 9;
  ASSERT_THAT(gpu.backend()->Write({buffer.get(), 4 * (kCount - 1)},
                                   std::as_bytes(std::span(&nine, 1))),
              IsOk());
  program.WaitIdle();
  EXPECT_EQ(Must(x.At<int32_t>({-1})), 9);
}

TEST(Interop, AFailedResultIsNotExported) {
  const Device gpu = OpenValidated();
  const auto buffer = Must(gpu.Allocate(8));
  const TensorMut<> x =
      Must(WrapBuffer(buffer, Layout::Contiguous(2), DType::kF32));
  const auto export_taken = [&](int32_t index) {
    EXPECT_THAT(
        Assign(x, Take(Ramp(3, gpu), AsArray<int32_t>({0, index}, 2, gpu))),
        IsOk());
    return ExportBuffer(*buffer);
  };
  EXPECT_THAT(export_taken(3), StatusIs(StatusCode::kOutOfRange));
  EXPECT_THAT(export_taken(2), IsOk());

  ASSERT_THAT(Assign(x, x + 1), IsOk());
  const int64_t submits = CountersOf(gpu).submits;
  EXPECT_THAT(ExportBuffer(*buffer), IsOk());
  EXPECT_EQ(CountersOf(gpu).submits, submits) << "nothing is in doubt";
}

TEST(Interop, OnlyFeaturesThatWereEnabledAreUsed) {
  HostProgram program(16, Validated());
  EXPECT_THAT(Eval(Ones(2, DType::kF64, Must(Adopt(program.external()))) * 3),
              StatusIs(StatusCode::kUnimplemented, HasSubstr("shaderFloat64")));
}

TEST(Interop, BadArgumentsAreNamed) {
  HostProgram program(256, Validated());
  const auto is_invalid = [](const char* text) {
    return StatusIs(StatusCode::kInvalidArgument, HasSubstr(text));
  };
  EXPECT_THAT(Adopt({}), is_invalid("are needed"));
  ExternalDevice external = program.external();
  external.queue_family = 99;
  EXPECT_THAT(Adopt(external), is_invalid("queue family 99"));

  const Device gpu = Must(Adopt(program.external()));
  int releases = 0;
  const auto import = [&](const BufferRange& range) {
    return ImportBuffer(gpu, range, [&] { ++releases; }).status();
  };
  EXPECT_THAT(import({}), is_invalid("null"));
  EXPECT_THAT(import({program.buffer(), 4, 16}), is_invalid("multiple of 16"));
  EXPECT_THAT(import({program.buffer(), 16, 1 << 20}),
              is_invalid("do not lie"));
  EXPECT_EQ(releases, 3);
}

}  // namespace

}  // namespace strida::vulkan
