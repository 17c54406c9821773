#include "strida/serde/zip/crc32.h"

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

#include "gtest/gtest.h"
#include "zlib.h"

namespace strida::internal {
namespace {

TEST(Crc32Test, EqualsZlibsAtEverySizeAlignmentAndStart) {
  std::mt19937 random(1);
  std::string bytes(5000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (size_t size = 0; size < 4900; ++size) {
    const char* data = bytes.data() + (random() % 64);
    const auto start = static_cast<uint32_t>(size % 3 == 0 ? 0 : random());
    ASSERT_EQ(Crc32(start, {data, size}),
              crc32_z(start, reinterpret_cast<const Bytef*>(data), size))
        << size;
  }
}

}  // namespace
}  // namespace strida::internal
