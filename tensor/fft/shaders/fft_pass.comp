// One pass of Stockham's transform, which decimates in frequency. A line of
// `total` numbers is a matrix of `size` rows. A group transforms `width` of its
// columns, or of several lines', in shared memory by the same method. Column
// q + stride * p gives the numbers q + stride * (size * p + k), where `stride`
// is the product of the earlier passes' sizes.

#include "fft_roots.glsl"

// Two copies, between which the stages alternate. In each, row i of column c is
// at i * width + c.
shared Complex memory[2 * CAPACITY];

// Spreads strides that are powers of 2 over the banks.
#define CELL(i) memory[(i) ^ ((i) >> 4 & 15)]

// Exact for numbers that index shared memory, and cheaper than a division.
uint quotient(uint n, uint divisor) {
  return uint((float(n) + 0.5) * (1 / float(divisor)));
}

#define ENTRY(load, i) Complex(load(2 * (i)), load(2 * (i) + 1))

// Of order `size`.
Complex small_root(uint k) { return ENTRY(load_roots, k); }

struct Place {
  uint slot, row, line, column;
};

// The `n`th number of the group, in the order in which memory has them.
Place place_of(uint n, bool across_columns) {
  uint slow = quotient(n, across_columns ? width : size);
  uint fast = n - slow * (across_columns ? width : size);
  uint row = across_columns ? slow : fast, own = across_columns ? fast : slow;
  uint outer = group_number() * width + own;
  uint inner = take(outer, inner_count);
  return Place(row * width + own, row, lines_are_inner != 0 ? inner : outer,
               lines_are_inner != 0 ? outer : inner);
}

bool is_end(uint i) { return i == 0 || 2 * i == line_length; }

Complex load_number(Place at) {
  uint i = at.row * columns + at.column;
  Complex z = Complex(0);
  if (at.line >= batch_count || at.column >= columns) return z;
  if (i < source0_count) {
    z.x = load_source0(batch_source0(at.line) + i * source0_stride0);
  }
  if (i < source1_count) {
    z.y = load_source1(batch_source1(at.line) + i * source1_stride0);
  }
  if (halved_part < 2 && is_end(i)) {
    z = halved_part == 0 ? Complex(z.x / 2, 0) : Complex(0, z.y / 2);
  }
  return i < before_count ? times(z, ENTRY(load_before, i)) : z;
}

void store_number(Place at, Complex z) {
  if (at.line >= batch_count || at.column >= columns) return;
  uint p = at.column, q = take(p, stride);
  uint i = q + stride.x * (size * p + at.row);
  if (p != 0) z = times(z, root(stride.x * p * at.row, size * columns));
  if (swaps_results != 0) z = z.yx;
  if (i < after_count) z = times(z, ENTRY(load_after, i));
  z *= Complex(target0_scale, target1_scale);
  if (has_real_ends != 0 && is_end(i)) z.y = 0;
  if (i < target0_count) {
    store_target0(batch_target0(at.line) + i * target0_stride0, z.x);
  }
  if (i < target1_count) {
    store_target1(batch_target1(at.line) + i * target1_stride0, z.y);
  }
}

// A butterfly reads `apart` apart, and writes `step` apart. Output k is
// multiplied by the root of k * turn.
struct Butterfly {
  uint from, apart, to, step, turn;
};

Complex get(Butterfly b, uint j) { return CELL(b.from + j * b.apart); }

void put(Butterfly b, uint k, Complex z) {
  CELL(b.to + k * b.step) = k * b.turn == 0 ? z : times(z, small_root(k * b.turn));
}

Complex times_i(Complex z) { return Complex(-z.y, z.x); }

void run_even(Butterfly b, uint radix) {
  Complex x0 = get(b, 0), x1 = get(b, 1);
  if (radix == 2) {
    put(b, 0, x0 + x1);
    put(b, 1, x0 - x1);
    return;
  }
  Complex x2 = get(b, 2), x3 = get(b, 3);
  Complex even = x0 + x2, odd = x1 + x3;
  Complex across = x0 - x2, turned = times_i(x1 - x3);
  put(b, 0, even + odd);
  put(b, 1, across - turned);
  put(b, 2, even - odd);
  put(b, 3, across + turned);
}

// Only the outputs k and radix - k, which share their products.
void run_odd(Butterfly b, uint radix, uint k) {
  Complex even = get(b, 0), odd = Complex(0);
  uint power = 0, step = k * quotient(size, radix);
  for (uint j = 1; 2 * j < radix; ++j) {
    power += step;
    if (power >= size) power -= size;
    Complex w = small_root(power), low = get(b, j), high = get(b, radix - j);
    even += w.x * (low + high);
    odd += w.y * (low - high);
  }
  put(b, k, k == 0 ? even : even + times_i(odd));
  if (k != 0) put(b, radix - k, even - times_i(odd));
}

void main() {
  uint count = size * width, current = 0;
  for (uint n = gl_LocalInvocationID.x; n < count; n += GROUP_SIZE) {
    Place at = place_of(n, loads_across != 0);
    CELL(at.slot) = load_number(at);
  }
  barrier();
  for (uint stage = 0, span = 1; span < size; ++stage) {
    uint radix = (stage < 4 ? radices_low : radices_high) >> stage % 4 * 8 & 255;
    uint apart = quotient(count, radix), step = span * width;
    uint items = radix % 2 == 0 ? apart : apart * (radix / 2 + 1);
    for (uint n = gl_LocalInvocationID.x; n < items; n += GROUP_SIZE) {
      uint k = quotient(n, apart), first = n - k * apart;
      uint p = quotient(first, step);
      Butterfly b = Butterfly(
          current + first, apart,
          (current ^ CAPACITY) + first + p * step * (radix - 1), step, p * span);
      if (radix % 2 == 0) {
        run_even(b, radix);
      } else {
        run_odd(b, radix, k);
      }
    }
    barrier();
    current ^= CAPACITY;
    span *= radix;
  }
  for (uint n = gl_LocalInvocationID.x; n < count; n += GROUP_SIZE) {
    Place at = place_of(n, stores_across != 0);
    store_number(at, CELL(current + at.slot));
  }
}
