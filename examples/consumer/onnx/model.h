#ifndef APP_ONNX_MODEL_H_
#define APP_ONNX_MODEL_H_

// This repository's own header, at the path that strida's has before its
// prefix.

namespace app {

inline constexpr bool kHasOwnModelHeader = true;

}  // namespace app

#endif  // APP_ONNX_MODEL_H_
