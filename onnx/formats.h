#ifndef STRIDA_ONNX_FORMATS_H_
#define STRIDA_ONNX_FORMATS_H_

// ONNX's files as formats of serde, for the options' `formats`:
//
//   ReadOptions options{.formats = onnx::WithOnnxFormats(DefaultFormats())};
//   STRIDA_ASSIGN_OR_RETURN(TensorFile file, OpenTensorFile(path, options));

#include "strida/serde/format.h"

namespace strida::onnx {

// "onnx", .onnx. Reads what Model::weights() has, and the program's
// fingerprint. Writes a model with no nodes, whose initializers are the
// tensors.
const Format& ModelFormat();

// "onnx-tensor", .pb. One TensorProto or SparseTensorProto. Also reads the
// tensors of a SequenceProto or an OptionalProto, as "name.0" and so on.
const Format& TensorFormat();

inline FormatList WithOnnxFormats(FormatList formats) {
  formats.insert(formats.end(), {&ModelFormat(), &TensorFormat()});
  return formats;
}

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_FORMATS_H_
