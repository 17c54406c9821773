#!/bin/sh
# Measures and tests this machine's best Vulkan device. --help lists the options.
set -eu
kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# The program runs on the kit's libraries, and the Python that it starts does not.
exec /lib64/ld-linux-x86-64.so.2 --inhibit-rpath '' \
  --library-path "$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "$kit/gpu_kit" --torch_script="$kit/torch_times.py" "$@"
