# What tools/lint.sh needs beyond the toolchain.
channels: [conda-forge]
dependencies:
  - buildifier=8.5
  - clang-22=22.1
  - clangdev=22.1 # the headers for tools/lint/own_code.cc
  - clang-tools=22.1
  - ruff=0.16.9
  - shellcheck=0.11
