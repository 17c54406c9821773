#!/bin/bash
# The toolchain's Clang. Given -DSTRIDA_PCH, it compiles a C++ source with the
# precompiled header that suits its flags, if compiler.sh made one.
home=${BASH_SOURCE[0]%/bin/*}
# By its real path, which is how the precompiled headers name the standard ones.
clang=$(readlink "$home/toolchain")/bin/clang

all=" $* " kind=optimized sanitizer='' depfile='' previous=''
for argument; do
  case $argument in
    -O0) kind='test' ;;
    -O?) kind=optimized ;;
    -fsanitize=thread) sanitizer=-tsan ;;
    -fsanitize=* | -fexceptions | -frtti | -USTRIDA_PCH) exec "$clang" "$@" ;;
  esac
  [[ $previous == -MF ]] && depfile=$argument
  previous=$argument
done
[[ $all == *" -DSTRIDA_PCH "*" -fno-rtti "*" -c "*".cc "* && $all == *abseil-cpp* &&
  ($kind == optimized || $all == *googletest*) && -n $depfile ]] || exec "$clang" "$@"

# Clang refuses a header that other flags do not suit. Any failure is tried again
# without it, so the errors that show are the source's own.
messages=$("$clang" "$@" -include-pch "$home/$kind$sanitizer.pch" 2>&1) || exec "$clang" "$@"
[[ -z $messages ]] || echo "$messages" >&2

# Bazel would take the header's sources for undeclared inputs.
exec sed -i -E "s#${home// /\\\\\\\\ }/(precompiled|library|test|optimized)[^ ]*##g" "$depfile"
