#include "strida/device/vulkan/runtime/compiler.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "shaderc/shaderc.h"

namespace strida::vulkan::internal {
namespace {

struct File {
  std::string_view name, text;
};

constexpr File kFiles[] = {
#include "strida/device/vulkan/shaders/files.inc"
};

shaderc_include_result* Include(void*, const char* name, int, const char*,
                                size_t) {
  // No name means failure, and the text is then the message.
  File found = {"", "no such file"};
  for (const File& file : kFiles) {
    if (file.name == name) found = file;
  }
  return new shaderc_include_result{found.name.data(), found.name.size(),
                                    found.text.data(), found.text.size()};
}

void Release(void*, shaderc_include_result* result) { delete result; }

}  // namespace

absl::StatusOr<std::string> CompileShader(std::string_view source) {
  // Kept for good, since glslang builds its symbol tables once for each.
  static shaderc_compiler* const kCompiler = shaderc_compiler_initialize();
  // Not optimized: drivers do that again anyway.
  shaderc_compile_options_t options = shaderc_compile_options_initialize();
  shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                         shaderc_env_version_vulkan_1_2);
  shaderc_compile_options_set_include_callbacks(options, Include, Release,
                                                nullptr);
  shaderc_compilation_result_t result = shaderc_compile_into_spv(
      kCompiler, source.data(), source.size(), shaderc_compute_shader,
      "generated", "main", options);
  const absl::Cleanup release = [&] {
    shaderc_result_release(result);
    shaderc_compile_options_release(options);
  };
  if (shaderc_result_get_compilation_status(result) !=
      shaderc_compilation_status_success) {
    const std::string_view errors = shaderc_result_get_error_message(result);
    return absl::InternalError(absl::StrCat(
        "cannot compile a shader: ", errors.substr(0, errors.find('\n'))));
  }
  return std::string(shaderc_result_get_bytes(result),
                     shaderc_result_get_length(result));
}

uint32_t ShaderFilesChecksum() {
  absl::crc32c_t checksum{0};
  for (const File& file : kFiles) {
    checksum = absl::ExtendCrc32c(checksum, file.text);
  }
  return static_cast<uint32_t>(checksum);
}

}  // namespace strida::vulkan::internal
