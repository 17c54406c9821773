#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_RECURRENT_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_RECURRENT_H_

#include <functional>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// A recurrent operator's inputs W and R, and how it multiplies by them.
struct CellMatrices {
  // Each is [directions, size, gates * hidden].
  Expr input, recurrent;
  // `x` by one direction's part of the node's input 1 or 2.
  std::function<Expr(const Expr& x, const Expr& matrix, int input,
                     int direction)>
      multiply;
  std::vector<int> other_inputs = {};  // That `multiply` reads.
};

// LSTM's outputs, with the call's attributes and its other inputs.
Outputs RunLstm(Call& call, const CellMatrices& matrices);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_RECURRENT_H_
