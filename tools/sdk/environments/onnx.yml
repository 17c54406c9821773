# The newest ONNX and onnxruntime, which the runtime is checked against.
# conda-forge's are older, and python.yml's still ships test files.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      # Its casts out of range are what the node tests then expect.
      - ml_dtypes==0.5.4
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
