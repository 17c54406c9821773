# Installed only on a machine that has no cargo.
channels: [conda-forge]
dependencies:
  - rust=1.96
