"""Sixteen float32 lanes as a numba type.

LLVM maps them to whatever registers the processor has. Every operation rounds in a fixed
order, so AVX-512, AVX2 and NEON give the same numbers. Scalars broadcast where lanes are due.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from steerdex.native import LANES

Lanes = Any
REACH = 4  # of `load_around`

_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_I32, LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("steerdex.Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(order))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(_FLOATS(ir.Undefined), scalar, _I32(0))
    return _shuffle(builder, single, single, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    return lower


def _operation(emit: Callable[..., Any], result: Any = _lanes) -> Any:
    """An intrinsic of one, two or three operands, as many as `emit` takes after its builder."""
    lower = _lowering(emit)
    typers = (
        lambda _, a: (result(a), lower),
        lambda _, a, b: (result(a, b), lower),
        lambda _, a, b, c: (result(a, b, c), lower),
    )
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _overload(symbols: tuple[Any, ...], instruction: str) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
        for pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
            lower_builtin(symbol, *pair)(lower)


_overload((operator.add, operator.iadd), "fadd")
_overload((operator.sub, operator.isub), "fsub")
_overload((operator.mul, operator.imul), "fmul")
_overload((operator.truediv,), "fdiv")


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) >= 1:
            low = _shuffle(builder, lanes, lanes, range(half))
            lanes = combine(builder, low, _shuffle(builder, lanes, lanes, range(half, 2 * half)))
        return builder.extract_element(lanes, _I32(0))

    return _operation(emit, types.float32)


def _below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _zip(builder: Any, a: Any, b: Any, start: int) -> Any:
    return _shuffle(builder, a, b, (start + i // 2 + i % 2 * LANES for i in range(LANES)))


splat = _operation(lambda builder, a: a)
fma = _operation(lambda builder, a, b, c: _call(builder, "llvm.fmuladd.v16f32", _FLOATS, a, b, c))
sqrt = _operation(lambda builder, a: _call(builder, "llvm.sqrt.v16f32", _FLOATS, a))
magnitude = _operation(lambda builder, a: _call(builder, "llvm.fabs.v16f32", _FLOATS, a))
floor = _operation(lambda builder, a: _call(builder, "llvm.floor.v16f32", _FLOATS, a))
minimum = _operation(_lesser)
maximum = _operation(_greater)
total = _fold(lambda builder, a, b: builder.fadd(a, b))
least = _fold(_lesser)
greatest = _fold(_greater)
below = _operation(_below, types.int64)  # one bit for each lane where a < b
evens = _operation(lambda builder, a, b: _shuffle(builder, a, b, range(0, 2 * LANES, 2)))
odds = _operation(lambda builder, a, b: _shuffle(builder, a, b, range(1, 2 * LANES, 2)))

_FRACTION_BITS, _ONE_BITS = 23, 0x3F800000


def _exponent(builder: Any, a: Any) -> Any:
    bits = builder.sub(builder.bitcast(a, _INTS), _INTS([_ONE_BITS] * LANES))
    return builder.sitofp(builder.ashr(bits, _INTS([_FRACTION_BITS] * LANES)), _FLOATS)


def _mantissa(builder: Any, a: Any) -> Any:
    bits = builder.and_(builder.bitcast(a, _INTS), _INTS([(1 << _FRACTION_BITS) - 1] * LANES))
    return builder.bitcast(builder.or_(bits, _INTS([_ONE_BITS] * LANES)), _FLOATS)


exponent = _operation(_exponent)  # a == mantissa(a) * 2 ** exponent(a)
mantissa = _operation(_mantissa)


def _address(builder: Any, context: Any, kind: Any, pointer: Any, index: Any, count: int) -> Any:
    vector = ir.VectorType(context.get_value_type(kind.dtype), count)
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


@intrinsic
def at(_: Any, pointer: Any, index: Any) -> Any:
    """The pointer `index` elements further on."""
    return pointer(pointer, types.intp), lambda _, builder, __, a: builder.gep(a[0], [a[1]])


@intrinsic
def pointer_to(_: Any, element: Any, address: Any) -> Any:
    """An address as a pointer to elements of a numpy type."""
    kind = types.CPointer(element.instance_type)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], context.get_value_type(kind))

    return kind(element, types.int64), lower


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """Sixteen elements from `index` on, as floats."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = builder.load(
            _address(builder, context, pointer, arguments[0], arguments[1], LANES), align=1
        )
        if pointer.dtype == types.float32:
            return value
        return (builder.sitofp if pointer.dtype.signed else builder.uitofp)(value, _FLOATS)

    return _lanes(pointer, types.intp), lower


@intrinsic
def load_rgb(_: Any, pointer: Any, index: Any) -> Any:
    """The red, green and blue of sixteen pixels of three bytes, from pixel `index` on."""
    channels = types.UniTuple(_lanes, 3)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        start = builder.mul(arguments[1], arguments[1].type(3))
        address = _address(builder, context, pointer, arguments[0], start, 3 * LANES)
        pixels = builder.load(address, align=1)
        parts = [_shuffle(builder, pixels, pixels, range(it, 3 * LANES, 3)) for it in range(3)]
        return context.make_tuple(builder, channels, [builder.uitofp(it, _FLOATS) for it in parts])

    return channels(pointer, types.intp), lower


@intrinsic
def gather_pairs(_: Any, pointer: Any, indices: Any) -> Any:
    """The floats at sixteen indices, which are whole numbers held as floats, and those after."""
    both = types.UniTuple(_lanes, 2)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        places, words = builder.fptosi(arguments[1], _INTS), _WORDS(ir.Undefined)
        for lane in map(_I32, range(LANES)):
            address = builder.gep(arguments[0], [builder.extract_element(places, lane)])
            word = builder.load(builder.bitcast(address, _WORDS.element.as_pointer()), align=4)
            words = builder.insert_element(words, word, lane)
        floats = builder.bitcast(words, ir.VectorType(ir.FloatType(), 2 * LANES))
        parts = [_shuffle(builder, floats, floats, range(it, 2 * LANES, 2)) for it in range(2)]
        return context.make_tuple(builder, both, parts)

    return both(pointer, _lanes), lower


@intrinsic
def load_around(_: Any, pointer: Any, index: Any) -> Any:
    """What `load` gives from REACH floats before `index` to as many after, in three loads."""
    shifted = types.UniTuple(_lanes, 2 * REACH + 1)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def vector(offset: int) -> Any:
            place = builder.add(arguments[1], arguments[1].type(offset))
            address = _address(builder, context, pointer, arguments[0], place, LANES)
            return builder.load(address, align=1)

        before, here, after = map(vector, (-LANES, 0, LANES))
        pairs = [(before, here, it) for it in range(LANES - REACH, LANES)]
        pairs += [(here, after, it) for it in range(REACH + 1)]
        parts = [_shuffle(builder, a, b, range(it, it + LANES)) for a, b, it in pairs]
        return context.make_tuple(builder, shifted, parts)

    return shifted(pointer, types.intp), lower


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _lanes(), lambda *_: _FLOATS([float(lane) for lane in range(LANES)])


@intrinsic
def store(_: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """Write sixteen elements from `index` on. Integers are rounded and saturate."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _address(builder, context, pointer, arguments[0], arguments[1], LANES)
        value = _broadcast(context, builder, arguments[2], lanes)
        if (dtype := pointer.dtype) != types.float32:
            value = _greater(builder, value, _FLOATS([float(dtype.minval)] * LANES))
            value = _lesser(builder, value, _FLOATS([float(dtype.maxval)] * LANES))
            # Adding 1.5 * 2^23 leaves the rounded integer in the low bits, on any processor.
            value = builder.bitcast(builder.fadd(value, _FLOATS([1.5 * 2**23] * LANES)), _INTS)
            value = builder.trunc(value, ir.VectorType(ir.IntType(dtype.bitwidth), LANES))
        builder.store(value, address, align=1)
        return context.get_dummy_value()

    return types.none(pointer, types.intp, lanes), lower


@intrinsic
def transpose(_: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
    """Copy a 16 x 16 block of floats with rows and columns swapped."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def row(pointer: Any, stride: Any, number: int) -> Any:
            offset = builder.mul(stride, stride.type(number))
            return _address(builder, context, source, pointer, offset, LANES)

        rows = [builder.load(row(arguments[0], arguments[1], i), align=1) for i in range(LANES)]
        half = LANES // 2
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_zip(builder, a, b, start) for a, b in pairs for start in (0, half)]
        for i, lanes in enumerate(rows):
            builder.store(lanes, row(arguments[2], arguments[3], i), align=1)
        return context.get_dummy_value()

    return types.none(source, types.intp, target, types.intp), lower


@intrinsic
def byte_products(_: Any, first: Any, second: Any) -> Any:
    """The products of two runs of 64 int8, in sixteen exact sums."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def pair_sums(start: int) -> Any:  # a pattern that processors have one instruction for
            places = (_address(builder, context, first, it, _I32(start), 32) for it in arguments)
            runs = (builder.load(it, align=1) for it in places)
            products = builder.mul(*(builder.sext(it, ir.VectorType(_I32, 32)) for it in runs))
            halves = (_shuffle(builder, products, products, range(it, 32, 2)) for it in range(2))
            return builder.add(*halves)

        return builder.sitofp(builder.add(pair_sums(0), pair_sums(32)), _FLOATS)

    return _lanes(first, second), lower


def _prefetch(locality: int) -> Any:
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(_I32, (0, locality, 1)))
        return context.get_dummy_value()

    return intrinsic(lambda _, pointer, index: (types.none(pointer, types.intp), lower))


prefetch = _prefetch(3)  # asks for a cache line that will soon be read. Any address will do.
prefetch_once = _prefetch(0)  # and for one that should push no other out of the caches


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, a: builder.ctpop(a[0])


@intrinsic
def compare_points(_: Any, words: Any, index: Any, count: Any, code: Any, mask: Any) -> Any:
    """For up to sixteen points of three uint32, from point `index` on. Sixteen are read.

    Gives the wrapping sum of their words, and the distance of each one's first two from `code`.
    A bit of `mask` counts thrice, and past `count` the distance is 256.
    """
    both = types.Tuple((types.int64, _lanes))

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def spread(number: Any, shift: int = 0) -> Any:
            word = builder.trunc(builder.lshr(number, number.type(shift)), _I32)
            single = builder.insert_element(_INTS(ir.Undefined), word, _I32(0))
            return _shuffle(builder, single, single, [0] * LANES)

        pointer, index, count, code, mask = arguments
        start = builder.mul(index, index.type(3))
        run = builder.load(_address(builder, context, words, pointer, start, 3 * LANES), align=1)
        parts = [_shuffle(builder, run, run, range(it, 3 * LANES, 3)) for it in range(3)]
        distances = _INTS([0] * LANES)
        for part, shift in zip(parts, (0, 32), strict=False):
            differing = builder.xor(part, spread(code, shift))
            plain, weighty = (
                _call(builder, "llvm.ctpop.v16i32", _INTS, it)
                for it in (differing, builder.and_(differing, spread(mask, shift)))
            )
            distances = reduce(builder.add, (distances, plain, weighty, weighty))
        is_kept = builder.icmp_signed("<", _INTS(list(range(LANES))), spread(count))
        sums = builder.select(is_kept, reduce(builder.add, parts), _INTS([0] * LANES))
        checksum = builder.zext(
            _call(builder, "llvm.vector.reduce.add.v16i32", _I32, sums), index.type
        )
        distances = builder.sitofp(
            builder.select(is_kept, distances, _INTS([256] * LANES)), _FLOATS
        )
        return context.make_tuple(builder, both, [checksum, distances])

    return both(words, *[types.int64] * 4), lower
