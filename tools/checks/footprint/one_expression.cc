// The smallest program that computes with strida.

#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

int main() {
  auto x = strida::AsArray<float>({1, 2, 3, 4}, {2, 2}, strida::CpuDevice());
  return strida::Eval(strida::MatMul(x, x) + 1).ok() ? 0 : 1;
}
