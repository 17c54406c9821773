// Loads and stores of element `i` from the device address `base`, by width in
// bits. A quad is four elements of up to 32 bits, aligned to their joint size.

layout(buffer_reference, buffer_reference_align = 8) buffer Pairs {
  uvec2 at[];
};
layout(buffer_reference, buffer_reference_align = 16) buffer Quads {
  uvec4 at[];
};

// Drivers may work out an array's byte offsets in 32 bits.
#if USES_FAR_ADDRESSES
#define AT(Array, base, i, size) Array(add64(base, wide_product(i, size))).at[0]
#else
#define AT(Array, base, i, size) Array(base).at[i]
#endif

uint load32(uvec2 base, uint i) { return AT(Words, base, i, 4); }
uvec2 load64(uvec2 base, uint i) { return AT(Pairs, base, i, 8); }
void store32(uvec2 base, uint i, uint bits) { AT(Words, base, i, 4) = bits; }
void store64(uvec2 base, uint i, uvec2 bits) { AT(Pairs, base, i, 8) = bits; }

// Op::kPosition reads no memory: its base is an element's number.
ivec2 position(uvec2 base, uint i) { return ivec2(add64(base, uvec2(i, 0))); }

// Where a device cannot address a narrow element, it is a field of its word.
// Other threads own the other fields, so a store must be atomic.
#define DEFINE_FIELD_ACCESS(width)                                     \
  uint load##width(uvec2 base, uint i) {                               \
    uint byte = (base.x & 3) + i * (width / 8);                        \
    uint word = load32(base & uvec2(~3, ~0), byte >> 2);               \
    return bitfieldExtract(word, int(byte & 3) * 8, width);            \
  }                                                                    \
  void store##width(uvec2 base, uint i, uint bits) {                   \
    uint byte = (base.x & 3) + i * (width / 8);                        \
    uint shift = (byte & 3) * 8;                                       \
    uint mask = ((1u << width) - 1) << shift;                          \
    uvec2 words = base & uvec2(~3, ~0);                                \
    atomicAnd(AT(Words, words, byte >> 2, 4), ~mask);                  \
    atomicOr(AT(Words, words, byte >> 2, 4), (bits << shift) & mask);  \
  }

#define DEFINE_NARROW_ACCESS(width, Array, Element)                    \
  layout(buffer_reference, buffer_reference_align = width / 8)         \
  buffer Array { Element at[]; };                                      \
  uint load##width(uvec2 base, uint i) {                               \
    return uint(AT(Array, base, i, width / 8));                        \
  }                                                                    \
  void store##width(uvec2 base, uint i, uint bits) {                   \
    AT(Array, base, i, width / 8) = Element(bits);                     \
  }

#if USES_STORAGE_8
DEFINE_NARROW_ACCESS(8, Bytes, uint8_t)
#else
DEFINE_FIELD_ACCESS(8)
#endif
#if USES_STORAGE_16
DEFINE_NARROW_ACCESS(16, Shorts, uint16_t)
#else
DEFINE_FIELD_ACCESS(16)
#endif

uvec4 load_quad32(uvec2 base, uint i) { return AT(Quads, base, i >> 2, 16); }
uvec4 load_quad16(uvec2 base, uint i) {
  return (load64(base, i >> 2).xxyy >> uvec4(0, 16, 0, 16)) & 0xffff;
}
uvec4 load_quad8(uvec2 base, uint i) {
  return (uvec4(load32(base, i >> 2)) >> uvec4(0, 8, 16, 24)) & 0xff;
}

uvec4 load_octet16(uvec2 base, uint i) { return AT(Quads, base, i >> 3, 16); }

void store_quad32(uvec2 base, uint i, uvec4 bits) {
  AT(Quads, base, i >> 2, 16) = bits;
}
void store_quad16(uvec2 base, uint i, uvec4 bits) {
  store64(base, i >> 2, (bits.xz & 0xffff) | bits.yw << 16);
}
void store_quad8(uvec2 base, uint i, uvec4 bits) {
  bits = (bits & 0xff) << uvec4(0, 8, 16, 24);
  store32(base, i >> 2, bits.x | bits.y | bits.z | bits.w);
}
