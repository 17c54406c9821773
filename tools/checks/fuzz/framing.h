#ifndef STRIDA_TOOLS_CHECKS_FUZZ_FRAMING_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_FRAMING_H_

// A byte put into a header spoils the header's size, and any change to a zip
// member spoils its CRC, so the parser within is seldom reached. Seeds
// therefore come also in a loose form, whose parts are only separated by a
// mark, and from which a target makes the sizes and CRCs. Input with no mark is
// left as it is.

#include <cstddef>
#include <string>
#include <string_view>

namespace strida::fuzz {

// A little-endian field that holds the size of the header that follows it.
struct SizeField {
  size_t offset;
  size_t width;
};

// Puts a mark after the header; and removes it, setting the field.
std::string LoosenHeader(std::string_view file, SizeField field);
std::string FrameHeader(std::string_view loose, SizeField field);

// Between an archive and its members' names and contents. One in eight archives
// that FrameZip makes is deflated.
std::string LoosenZip(std::string_view archive);
std::string FrameZip(std::string_view loose);

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_FRAMING_H_
