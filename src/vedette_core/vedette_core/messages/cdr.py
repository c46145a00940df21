"""Compiles a message definition into one flat function that decodes CDR.

Neighbouring numbers are unpacked in one call, across nested messages. No text from the definition
enters the generated source, so a bag cannot inject code.

With rosbags' decoder instead, a replay of IMU and joint messages takes half as much CPU again
(1.24 s against 0.83 s), and so does a generator's work on each IMU message (19 against 13 µs).
"""

import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from vedette_core.errors import MessageError

CODES = {
    "bool": "?",
    "byte": "B",
    "octet": "B",
    "char": "B",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}
_ENCAPSULATION_BYTES = 4
_MOST_FIELDS = 20_000

Decoder = Callable[[bytes], Any]


def compile_decoder(name: str, types: Mapping[str, Any], classes: Mapping[str, type]) -> Decoder:
    """`types` holds rosbags' parsed definitions. Arrays in the result are views of the bytes."""
    # The second byte of a message is 0 for big-endian, and 1 for little-endian.
    readers = [_Compiler(types, classes, order).reader(name) for order in "><"]

    def decode(data: bytes) -> Any:
        try:
            message, end = readers[data[1]](data)
            if 0 <= len(data) - end < 8:
                return message
        except (struct.error, ValueError, IndexError, OverflowError):
            pass
        raise MessageError(f"the bytes are not a {name}")

    return decode


class _Compiler:
    def __init__(self, types: Mapping[str, Any], classes: Mapping[str, type], order: str) -> None:
        self._types, self._classes, self._order = types, classes, order
        self._scope: dict[str, Any] = {"view": np.frombuffer}
        self._lines: list[str] = []
        self._indent = 1
        self._variables = 0
        # The run of fixed-size fields that starts at `at`, and the alignment that `at` has.
        self._format = ""
        self._targets: list[str] = []
        self._alignment = 8

    def reader(self, name: str) -> Callable[[bytes], tuple[Any, int]]:
        """A function from bytes to the message and the offset at which it ends."""
        self._emit(f"at = {_ENCAPSULATION_BYTES}")
        message = self._value((Nodetype.NAME, name))
        self._flush()
        self._emit(f"return {message}, at")
        exec("\n".join(["def read(data):", *self._lines]), self._scope)
        return self._scope["read"]

    def _value(self, field: Any) -> str:
        """Emit the code that reads a field, and give the expression for its value."""
        kind, detail = field
        if kind == Nodetype.NAME:
            values = [self._value(member) for _, member in self._types[detail][1]]
            return f"{self._constant(self._classes[detail])}({', '.join(values)})"
        if kind == Nodetype.BASE:
            return self._string() if detail[0] == "string" else self._number(CODES[detail[0]])
        item, length = detail
        count = self._number("I") if kind == Nodetype.SEQUENCE else str(int(length))
        if item[0] == Nodetype.NAME or item[1][0] == "string":
            return self._list(item, count)
        code = CODES[item[1][0]]
        return self._array(code, count) if count.isdigit() else self._sequence(code, count)

    def _number(self, code: str) -> str:
        self._align(struct.calcsize(code))
        self._format += code
        self._targets.append(self._variable())
        return self._targets[-1]

    def _string(self) -> str:
        length, text = self._number("I"), self._variable()
        self._flush()
        self._emit(
            f"{text} = data[at:at + {length} - 1].decode('utf-8', 'replace'); at += {length}"
        )
        self._alignment = 1
        return text

    def _array(self, code: str, count: str) -> str:
        size = struct.calcsize(code)
        self._align(size)
        array = self._view(code, count, f"at + {self._run_bytes()}")
        self._format += f"{size * int(count)}x"
        return array

    def _sequence(self, code: str, count: str) -> str:
        size = struct.calcsize(code)
        self._flush()
        if size > self._alignment:
            self._emit(f"if {count}: at += ({_ENCAPSULATION_BYTES} - at) % {size}")
        array = self._view(code, count, "at")
        self._emit(f"at += {size} * {count}")
        self._alignment = min(size, self._alignment)
        return array

    def _view(self, code: str, count: str, start: str) -> str:
        array, dtype = self._variable(), np.dtype(self._order + code)
        native = "" if dtype.isnative else f".astype({self._constant(np.dtype(code))})"
        self._emit(f"{array} = view(data, {self._constant(dtype)}, {count}, {start}){native}")
        return array

    def _list(self, item: Any, count: str) -> str:
        items = self._variable()
        self._flush()
        self._emit(f"{items} = []")
        self._emit(f"for _ in range({count}):")
        self._indent += 1
        self._alignment = 1
        value = self._value(item)
        self._flush()
        self._emit(f"{items}.append({value})")
        self._indent -= 1
        self._alignment = 1
        return items

    def _align(self, size: int) -> None:
        if size > self._alignment:
            self._flush()
            self._emit(f"at += ({_ENCAPSULATION_BYTES} - at) % {size}")
            self._alignment = size
        self._format += "x" * (-self._run_bytes() % size)

    def _run_bytes(self) -> int:
        return struct.calcsize(self._order + self._format)

    def _flush(self) -> None:
        if not (size := self._run_bytes()):
            return
        unpack = self._constant(struct.Struct(self._order + self._format).unpack_from)
        self._emit(f"[{', '.join(self._targets)}] = {unpack}(data, at); at += {size}")
        self._alignment = min(self._alignment, size & -size)
        self._format, self._targets = "", []

    def _emit(self, line: str) -> None:
        self._lines.append(" " * self._indent + line)

    def _variable(self) -> str:
        self._variables += 1
        if self._variables > _MOST_FIELDS:
            raise ValueError("it has too many fields")
        return f"v{self._variables}"

    def _constant(self, value: object) -> str:
        name = f"c{len(self._scope)}"
        self._scope[name] = value
        return name
