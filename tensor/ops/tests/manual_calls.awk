# Prints a statement for each call in the tables of docs/numpy.md's "Functions".

BEGIN { FS = "|" }
/^## / { listing = $0 == "## Functions" }
listing && NF == 4 {
  count = split($3, pieces, "`")
  for (i = 2; i < count; i += 2) {
    if (index(pieces[i], "(")) print "#line " FNR " \"" FILENAME "\"\nEXPECT_EQ(StatusOf(" pieces[i] "), absl::OkStatus());"
  }
}
