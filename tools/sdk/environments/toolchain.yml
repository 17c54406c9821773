# Bazel and the compiler. Changing this file recompiles everything.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - openjdk=21
  - clangxx=21
  - compiler-rt=21
  - lld=21
