"""Embeds text files in a C++ library."""

def _embed_impl(ctx):
    ctx.actions.run_shell(
        inputs = ctx.files.srcs,
        outputs = [ctx.outputs.out],
        arguments = [ctx.outputs.out.path] + [f.path for f in ctx.files.srcs],
        command = """
            out=$1 && shift
            for file; do
              printf '{"%s", R"text(' "${file##*/}" && cat "$file" && echo ')text"},'
            done >"$out"
        """,
        mnemonic = "EmbedText",
    )

embed = rule(
    implementation = _embed_impl,
    doc = "Writes a C++ initializer {name, text} for each of `srcs`.",
    attrs = {
        "out": attr.output(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
    },
)
