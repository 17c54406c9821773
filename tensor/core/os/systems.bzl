"""Lists that hold their items on one kind of system, and are empty on the other."""

_WINDOWS = Label("@platforms//os:windows")

def on_windows(*items):
    return select({_WINDOWS: list(items), "//conditions:default": []})

def on_posix(*items):
    return select({_WINDOWS: [], "//conditions:default": list(items)})
