// Finds where each of `rows` came from, by undoing `count` swaps.

void main() {
  uint matrix = thread_number();
  uint i = take(matrix, rows);
  if (matrix >= batch_count) return;
  uint source = i;
  for (uint k = min(i + 1, count); k-- > 0;) {
    uint pivot = load_pivots(batch_pivots(matrix) + k * pivots_stride0);
    source = source == k ? pivot : source == pivot ? k : source;
  }
  store_sources(batch_sources(matrix) + i * sources_stride0, int(source));
}
