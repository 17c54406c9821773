matrix:
  platform: [debian12, ubuntu2404]
  bazel: [7.x, 8.x, 9.x]
tasks:
  verify_targets:
    name: Verify public targets
    platform: ${{ platform }}
    bazel: ${{ bazel }}
    build_flags:
      - --cxxopt=-std=c++20
      - --host_cxxopt=-std=c++20
    build_targets:
      - "@strida"
      - "@strida//tensor/dlpack"
      - "@strida//tools:strida"

bcr_test_module:
  module_path: examples/consumer
  matrix:
    platform: [debian12, ubuntu2404]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    run_test_module:
      name: Run test module
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets:
        - //...
