# What //tensor/distributed is checked with. No other target needs it.
channels: [conda-forge]
dependencies:
  - mpich=4.3
