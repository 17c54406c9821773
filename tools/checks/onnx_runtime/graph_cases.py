"""Whole graphs, each run by one session with changing values and shapes: scopes,
functions, defaults, and whatever a kept plan or a folded value could get stale."""

from typing import Any

import numpy as np
from case_table import Case, X, as_input

import onnx

Runs = list[dict[str, Any]]

# More shapes than a session keeps plans for, and then the first ones again.
VECTORS: Runs = [{"x": X(n)} for n in [3, 3, 1, 0, 2, 4, 5, 6, 7, 8, 3, 1]]
FLAGS: Runs = [{"x": X(n), "c": c} for n in (2, 3) for c in (True, False, True)]
COUNTS: Runs = [{"x": X(2), "k": k} for k in (3, 0, 1, 200, 3)]
MATRICES: Runs = [{"x": X(n, 3)} for n in (4, 4, 1, 2)]

# The opset, the graph and any functions in ONNX's text syntax, and the inputs.
GRAPHS: list[tuple[int, str, Runs]] = [
    (13, """shape_arithmetic (float[n] x) => (float[?] y, int64[1] s, float[n] same) {
        s = Shape(x)  f = Cast<to=1>(s)  twice = Add(s, s)
        wide = ConstantOfShape<value=float[1]{2}>(twice)  y = Mul(wide, f)
        same = Identity(x) }""", VECTORS),
    (13, """shape_as_input (float[6] x, int64[2] s) => (float[?,?] y) {
        r = Reshape(x, s)  y = Softmax(r) }""",
     [{"x": X(6), "s": s} for s in ([2, 3], [3, 2], [-1, 1], [2, 3])]),
    (13, """shape_from_data (float[n] x) => (int64[?] y, float[?] z) {
        i = NonZero(x)  n = Size(i)  zero = Constant<value_int=0>()
        one = Constant<value_int=1>()  y = Range(zero, n, one)
        t = Transpose(i)  z = GatherND(x, t) }""", VECTORS),
    (13, """defaults (float[2] x, float[2] w, int64[2] s) => (float[?,?] y)
        <float[2] w = {1, 2}, int64[2] s = {1, 2}> {
        v = Neg(w)  p = Mul(x, v)  y = Reshape(p, s) }""",
     [{"x": X(2)}, {"x": X(2), "w": X(2)}, {"x": X(2)}, {"x": X(2), "s": [2, 1]},
      {"x": X(2), "w": X(2)}, {"x": X(2)}]),
    (13, """default_in_branch (bool c, float[n] x, float w) => (float[n] y) <float w = {3}> {
        y = If(c) <then_branch = a () => (float[n] t) { v = Neg(w)  t = Mul(x, v) },
                   else_branch = b () => (float[n] e) { e = Add(x, w) }> }""",
     FLAGS + [run | {"w": X()} for run in FLAGS]),
    (13, """branch_on_shape (float[n] x) => (float[?] y) <int64 two = {2}> {
        n = Size(x)  c = Greater(n, two)
        y = If(c) <then_branch = a () => (float t) { t = Gather(x, two) },
                   else_branch = b () => (float[?] e) { e = Concat<axis=0>(x, x) }> }""",
     VECTORS),
    (13, """nested_scopes (bool c, float[n] x) => (float[?] y, float[n] z) <int64 k = {3}> {
        h = Relu(x)
        y = If(c) <then_branch = a () => (float[n] t) {
            t = Loop(k, c, x) <body = l (int64 i, bool go, float[n] v) => (bool on, float[n] w) {
                on = Identity(go)  f = Cast<to=1>(i)
                w = If(go) <then_branch = p () => (float[n] u) { m = Mul(h, f)  u = Add(v, m) },
                            else_branch = q () => (float[n] r) { m = Neg(v)  r = Abs(m) }> }> },
          else_branch = b () => (float[2] e) <float[2] m = {5, 6}> { e = Neg(m) }>
        z = Neg(x) }""", FLAGS),
    (11, """carried_and_stacked (float[2] x, int64 k) => (float[2] a, float[?] b, float[?,2] all)
        <bool yes = {1}> {
        a, b, all = Loop(k, yes, x, x) <body = l (int64 i, bool go, float[2] u, float[?] v)
            => (bool on, float[2] s, float[?] t, float[2] each) {
            on = Identity(go)  s = Neg(u)  t = Concat<axis=0>(v, u)  each = Add(u, x) }> }""",
     COUNTS),
    (16, """while_loop (float[2] x, int64 k) => (float[2] y, int64[?] steps) <int64 zero = {0}> {
        first = Greater(k, zero)
        y, steps = Loop("", first, x) <body = l (int64 i, bool go, float[2] v)
            => (bool on, float[2] w, int64 step) {
            on = Less(i, k)  w = Add(v, x)  step = Identity(i) }> }""", COUNTS),
    (16, """loop_without_condition (float[2] x, int64 k) => (float[?,2] all) <int64 two = {2}> {
        all = Loop(k, "") <body = l (int64 i, bool go) => (bool on, float[2] each) {
            on = Less(i, two)  each = Neg(x) }> }""", COUNTS),
    (13, """shared_names (float[n,n] x, float[n] w) => (float[?,?] y) { y = Add(x, w) }""",
     [{"x": X(2, 3), "w": X(n)} for n in (3, 1)]),
    (13, """empty_parts (float[n,3] x, float[n,m] e) => (float[?,3] y) { y = Concat<axis=0>(e, x) }""",
     [{"x": X(2, 3), "e": X(0, m)} for m in (3, 5)]),
    (13, """repeated_initializer (float[n] x) => (float[n] y) <float w = {1}, float w = {2}> {
        y = Add(x, w) }""", VECTORS[:1]),
    (16, """sequence_in_loop (float[2] x, int64 k) => (seq(float[2]) all, int64 n) <bool yes = {1}> {
        none = SequenceEmpty()
        all = Loop(k, yes, none) <body = l (int64 i, bool go, seq(float[2]) s)
            => (bool on, seq(float[2]) t) {
            on = Identity(go)  f = Cast<to=1>(i)  v = Mul(x, f)  t = SequenceInsert(s, v) }>
        n = SequenceLength(all) }""", COUNTS),
    (11, """forked_sequence (float[n] x) => (seq(float[n]) s, seq(float[n]) a, seq(float[n]) b) {
        s = SequenceConstruct(x)  y = Neg(x)  z = Abs(x)
        a = SequenceInsert(s, y)  b = SequenceInsert(s, z) }""", VECTORS),
    (17, """sequences (float[n,3] x) => (float[?,?] y, seq(float[?]) rest) <int64 last = {-1}> {
        rows = SplitToSequence<keepdims=0>(x)  end = SequenceAt(rows, last)
        sums = SequenceMap(rows, end) <body = m (float[3] r, float[3] e) => (float[3] s) {
            s = Add(r, e) }>
        y = ConcatFromSequence<axis=-1, new_axis=1>(sums)  rest = SequenceErase(sums) }""",
     MATRICES),
    (11, """scan (float[n,3] x) => (float[n] total, float[n,3] y) {
        start = ReduceMax<axes=[1], keepdims=0>(x)
        total, y = Scan(start, x, x) <num_scan_inputs=2, scan_input_axes=[1, -1],
            scan_input_directions=[0, 1], scan_output_axes=[-1], scan_output_directions=[1],
            body = s (float[n] sum, float[n] a, float[n] b) => (float[n] next, float[n] each) {
            next = Add(sum, a)  each = Mul(next, b) }> }""", MATRICES),
    (18, """optionals (bool c, float[n] x) => (bool has, float[n] y) {
        o = Optional(x)  has = OptionalHasElement(o)  y = OptionalGetElement(o) }""", FLAGS),
    (18, """functions (bool c, float[n] x) => (float[n] a, float[n] b, float[n] d) {
        a = local.Outer<slope=2.0>(x, c)  b = local.Outer<slope=-1.0>(a, c)
        d = local.Leak(x) }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <slope> (x, c) => (y) {
            y = If(c) <then_branch = a () => (float[n] t) { t = local.Leak<rate: float = @slope>(x) },
                       else_branch = b () => (float[n] e) {
                           k = Constant<value_float: float = @slope>()  e = Mul(x, k) }> }
        <domain: "local", opset_import: ["": 18]>
        Leak <rate: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @rate>(x) }""",
     FLAGS),
    (18, """function_with_less (float[n] x) => (float[n] a, float[n] b) <float top = {1}> {
        a = local.Limit(x)  b = local.Limit(x, top) }
        <domain: "local", opset_import: ["": 18]>
        Limit <rate> (x, top) => (y) { e = Elu<alpha: float = @rate>(x)  y = Clip(e, "", top) }""",
     VECTORS),
]  # fmt: skip


def graph_cases(rng: np.random.Generator) -> list[Case]:
    def draw(value: Any) -> Any:
        return value.draw(rng, "f4") if isinstance(value, X) else as_input(value)

    return [
        Case(
            onnx.parser.parse_model(
                f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> {text}'
            ),
            [{name: draw(value) for name, value in run.items()} for run in runs],
        )
        for opset, text, runs in GRAPHS
    ]
