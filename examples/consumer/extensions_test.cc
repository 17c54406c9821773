// Code that has RTTI and exceptions extends strida, which is built without.

#include <cstdint>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "backend/scalar_device.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "idx_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace app {
namespace {

using ::absl_testing::StatusIs;
using ::strida::DType;
using ::strida::TensorEq;
using ::testing::HasSubstr;

// Were one of these to define a virtual function in a source file, its type
// information would belong there, be left out, and this would not link.
TEST(Extensions, EveryInterfaceHasTypeInformation) {
  for (const std::type_info* type :
       {&typeid(strida::backend::Backend), &typeid(strida::backend::Buffer),
        &typeid(strida::backend::PreparedKernel), &typeid(strida::ThreadPool),
        &typeid(strida::TensorReader), &typeid(strida::serde::Encoder),
        &typeid(strida::serde::Decoder)}) {
    EXPECT_THAT(type->name(), HasSubstr("strida"));
  }
}

struct CountingPool final : strida::ThreadPool {
  int num_threads() const override { return 4; }
  void ParallelFor(int count, absl::FunctionRef<void(int)> task) override {
    for (int i = 0; i < count; ++i, ++tasks) task(i);
  }

  int tasks = 0;
};

TEST(Extensions, AThreadPool) {
  const std::shared_ptr<strida::ThreadPool> pool =
      std::make_shared<CountingPool>();
  strida::CpuOptions options;
  options.thread_pool = pool;
  const auto cpu = strida::OpenCpuDevice(options);
  ABSL_ASSERT_OK(cpu);
  EXPECT_THAT(Eval(Max(Arange(1 << 22, DType::kI32, *cpu) * 2)),
              TensorEq<int32_t>({(1 << 23) - 2}, {}));
  EXPECT_GT(dynamic_cast<CountingPool&>(*pool).tasks, 1);
}

TEST(Extensions, ABackend) {
  const strida::Device device = OpenScalarDevice();
  const strida::backend::Backend& backend = *device.backend();
  EXPECT_THAT(typeid(backend).name(), HasSubstr("ScalarBackend"));
  EXPECT_THAT(Eval(Arange(3, DType::kF32, device) / 2),
              TensorEq<float>({0, 0.5, 1}));
}

TEST(Extensions, AFileFormat) {
  const strida::Device cpu = strida::CpuDevice();
  strida::FormatList formats = strida::DefaultFormats();
  formats.push_back(&IdxFormat());
  const std::string path = testing::TempDir() + "images-idx2-ubyte";
  const auto x = strida::AsArray<uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3}, cpu);
  ABSL_ASSERT_OK(SaveTensor(path, *x, {.formats = formats}));
  EXPECT_THAT(LoadTensor(path, cpu, {.formats = formats}),
              TensorEq<uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3}));

  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  EXPECT_EQ(bytes, std::string("\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6", 18));
  for (size_t size = 0; size < bytes.size(); ++size) {
    const auto cut = strida::Input::FromString(bytes.substr(0, size), path);
    EXPECT_FALSE(strida::TensorFile::Open(cut, {.formats = formats}).ok());
  }
  EXPECT_THAT(SaveTensor(path, *Eval(x / 2), {.formats = formats}),
              StatusIs(absl::StatusCode::kInvalidArgument,
                       HasSubstr("IDX cannot hold f")));
}

}  // namespace
}  // namespace app
