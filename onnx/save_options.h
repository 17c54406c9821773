#ifndef STRIDA_ONNX_SAVE_OPTIONS_H_
#define STRIDA_ONNX_SAVE_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "strida/serde/old_files.h"  // IWYU pragma: export

namespace strida::onnx {

// Where a saved model's tensors go.
enum class Placement : uint8_t {
  // Where they were; but as kExternal if the model would pass 2 GiB.
  kKeep,
  // All in the model's file, which is an error past 2 GiB.
  kInline,
  // The large dense ones in the data file too.
  kExternal,
};

struct SaveOptions {
  Placement placement = Placement::kKeep;
  // The bytes from which a tensor is large.
  int64_t min_external_bytes = 1024;
  // The data file, relative to the model's folder. If empty, the model's file
  // name and ".data". If that file exists, the new one gets a number:
  // "a.1.data".
  std::string location = {};
  // For progress: called before the bytes of an external or replaced tensor are
  // fetched.
  std::function<void(std::string_view name, int64_t bytes)> on_fetch = {};
  // What becomes of the data files of earlier saves, which stay by default.
  OldFileOptions old_files = {};
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_SAVE_OPTIONS_H_
