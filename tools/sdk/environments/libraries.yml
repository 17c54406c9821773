# Prebuilt libraries behind the stand-in modules, and a software Vulkan device.
channels: [conda-forge]
dependencies:
  - benchmark=1.9.5
  - cli11=2.7.2
  - dlpack=1.3
  - eigen=5.0.1
  - gmock=1.17
  - gtest=1.17
  - libabseil=20260107.1
  - libhwy=1.4.0
  - libprotobuf=6.33.5
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - mesa-lavapipe=26.2
  - miniz=3.1.1
  - re2=2025.11.05
  - shaderc=2026.3
  - simdjson=4.6
  - vulkan-memory-allocator=3.3.0
  - vulkan-validation-layers=1.4.341
  - zlib=1.3.2
