// Runs the program on one element per thread.

#define LOAD(x) x = load_##x(element_##x(index));
#define STORE(x) store_##x(element_##x(index), x);

void main() {
  uint index = thread_number();
  if (index >= element_count) return;
  INPUTS(LOAD)
  run_program();
  OUTPUTS(STORE)
}
