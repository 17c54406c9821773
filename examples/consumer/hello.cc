#include <iostream>

#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

int main() {
  auto x = strida::AsArray<float>({1, 2, 3, 4}, {2, 2}, strida::CpuDevice());
  auto y = strida::Eval(strida::MatMul(x, x) + 1);
  if (y.ok()) std::cout << *y << "\n";
  if (!y.ok()) std::cerr << y.status() << "\n";
  return y.ok() ? 0 : 1;
}
