# shellcheck shell=bash
# Source this file, then call set_up_sdk.

# shellcheck source=tools/sdk/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"

# Succeeds if the SDK is installed, or could be.
sdk_is_available() {
  [[ $(uname) == Linux ]] || return
  [[ -e $(environment_dir toolchain)/.complete &&
    -e $(environment_dir libraries)/.complete ]] || find_installer >/dev/null
}

# Installs whatever is missing, and sets TOOLCHAIN, LIBRARIES and OVERLAY.
set_up_sdk() {
  local sdk=$STRIDA_ROOT/tools/sdk key compiler
  TOOLCHAIN=$(environment toolchain) || return
  LIBRARIES=$(environment libraries) || return
  key=$(cat - "$sdk"/{clang.sh,compiler.sh,precompiled.h} \
    <<<"$TOOLCHAIN $LIBRARIES" | short_hash)
  compiler=$STRIDA_CACHE/compiler-$key
  create_once "$compiler" "$sdk/compiler.sh" "$TOOLCHAIN" "$LIBRARIES" || return
  key=$(cat - "$sdk"/{bazelrc.in,modules.txt,overlay.sh,*.cc,toolchains/*} \
    <<<"$compiler" | short_hash)
  OVERLAY=$STRIDA_CACHE/overlay-$key
  create_once "$OVERLAY" "$sdk/overlay.sh" "$TOOLCHAIN" "$LIBRARIES" "$compiler"
}
