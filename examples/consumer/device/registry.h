#ifndef APP_DEVICE_REGISTRY_H_
#define APP_DEVICE_REGISTRY_H_

// This repository's own header, at the path that strida's has before its
// prefix.

namespace app {

inline constexpr bool kHasOwnRegistryHeader = true;

}  // namespace app

#endif  // APP_DEVICE_REGISTRY_H_
