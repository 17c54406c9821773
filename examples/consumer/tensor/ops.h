#ifndef APP_TENSOR_OPS_H_
#define APP_TENSOR_OPS_H_

// This repository's own header, at the path that strida's has before its
// prefix.

namespace app {

inline constexpr bool kHasOwnOpsHeader = true;

}  // namespace app

#endif  // APP_TENSOR_OPS_H_
