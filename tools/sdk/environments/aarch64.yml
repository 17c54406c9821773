# For linux-aarch64: what the CPU conformance suite links under emulation.
channels: [conda-forge]
dependencies:
  - libabseil=20260107.1
  - libhwy=1.3.0
