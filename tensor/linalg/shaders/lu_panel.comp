// LU with partial pivoting of a panel that starts at row `first` of its matrix.
// pivots[k] is the matrix's row that changed places with row first + k.

#include "panel.glsl"

shared Real sizes[GROUP_SIZE];
shared uint places[GROUP_SIZE];
shared Number pivot_row[GROUP_SIZE], top_row[GROUP_SIZE];

// The first row from `k` on with the largest element in that column.
uint find_pivot(uint k) {
  Real size = -1;
  uint place = k;
  FOR_OWN_ROWS(i, k) {
    Number z = get_a(i, k);
    Real own = abs(real_of(z)) + abs(imag_of(z));
    if (is_nan(own)) own = f32_from_bits(0x7f800000u);
    if (own > size) size = own, place = i;
  }
  for (uint reach = team_size / 2; reach > 0; reach /= 2) {
    sizes[thread] = size;
    places[thread] = place;
    barrier();
    Real other_size = sizes[thread ^ reach];
    uint other_place = places[thread ^ reach];
    if (other_size > size || other_size == size && other_place < place) {
      size = other_size, place = other_place;
    }
    barrier();
  }
  return place;
}

void main() {
  for (uint k = 0; k < columns; ++k) {
    uint pivot = find_pivot(k);
    if (owns(pivot)) {
      for (uint j = 0; j < columns; ++j) pivot_row[leader + j] = get_a(pivot, j);
    }
    if (owns(k)) {
      for (uint j = 0; j < columns; ++j) top_row[leader + j] = get_a(k, j);
      store_pivots(batch_pivots(matrix) + k * pivots_stride0,
                   int(first + pivot));
    }
    barrier();
    if (owns(pivot)) {
      for (uint j = 0; j < columns; ++j) set_a(pivot, j, top_row[leader + j]);
    }
    if (owns(k)) {
      for (uint j = 0; j < columns; ++j) set_a(k, j, pivot_row[leader + j]);
    }
    FOR_OWN_ROWS(i, k + 1) {
      Number diagonal = pivot_row[leader + k], factor = get_a(i, k);
      if (!is_zero(diagonal)) factor = over(factor, diagonal);
      set_a(i, k, factor);
      for (uint j = k + 1; j < columns; ++j) {
        set_a(i, j, get_a(i, j) - times(factor, pivot_row[leader + j]));
      }
    }
  }
}
