- id: onnxlint
  name: onnxlint
  description: Forecasts whether TVM will compile each ONNX model correctly, without running TVM.
  entry: onnxlint --force-exclude --until lint
  language: python
  files: (?i)\.onnx(te?xt)?$
  require_serial: true

# In place: with the fix in a file beside it, the commit would go ahead with the broken model.
- id: onnxlint-fix
  name: onnxlint --fix
  description: Fixes each ONNX model in place, once ONNX Runtime shows that its results stay the same.
  entry: onnxlint --force-exclude --until lint --fix --in-place
  language: python
  files: (?i)\.onnx(te?xt)?$
  require_serial: true

- id: onnxlint-build
  name: onnxlint (import, build, verify)
  description: Also imports and builds each ONNX model in TVM, and verifies it against ONNX Runtime.
  entry: onnxlint --force-exclude
  language: python
  files: (?i)\.onnx(te?xt)?$
  require_serial: true
