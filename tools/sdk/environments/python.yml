# The peers that strida is checked and timed against. No test needs them.
channels: [conda-forge]
dependencies:
  - python=3.11
  - huggingface_hub=1.32
  - matplotlib-base=3.11
  - ml_dtypes=0.5.4
  - mypy=2.3
  - numpy=2.4.6
  - onnx=1.22.0
  - onnxruntime=1.26.0
  - pytorch-cpu=2.13.0
  - safetensors=0.8.0
  - scikit-learn=1.9
