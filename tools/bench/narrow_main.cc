#include "strida/tools/bench/runner.h"
#include "strida/tools/bench/workloads.h"

int main(int argc, char** argv) {
  return strida::bench::RunWorkloads(argc, argv,
                                     strida::bench::NarrowWorkloads());
}
