"""Calls between the judge and a student's kernel. Values travel as JSON, and never as pickles.

What is no data, such as a function, stays where it is, and the other side gets a `Remote`.
This file also runs in the kernel, so it imports nothing else of the classroom.
"""

import base64
import builtins
import json
import re
from collections import namedtuple
from collections.abc import Collection, Iterator, Mapping, Set
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

_LARGEST = 2**28  # bytes in a message
_PLAIN_ARRAY = re.compile(r"[<>|][biufcU]\d+")
_CONTAINERS = {"tuple": tuple, "set": set, "iterator": iter, "dict": dict, "list": list}
# A check may catch these by name. StopIteration could end one of its loops unseen.
_ERRORS: dict[str, type] = {
    name: kind
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, Exception) and not name.startswith("Stop")
} | {"LinAlgError": np.linalg.LinAlgError}


def send(connection: Connection, *message: Any) -> None:
    """Send a list of JSON values."""
    connection.send_bytes(json.dumps(message).encode())


def receive(connection: Connection) -> Any:
    """Return the next message."""
    return json.loads(connection.recv_bytes(_LARGEST))


class Remote:
    """An object of the other side. It can be called and has attributes, but equals nothing."""

    def __init__(self, peer: "Peer", number: int) -> None:
        self._peer, self._number = peer, number

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._peer.call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would take an `__array_interface__` for an address
            raise AttributeError(name)
        return self._peer.ask("attribute", self, name)

    def __repr__(self) -> str:
        return "<an object that is no data>"


class Peer:
    """One end of the wire. A subclass has a method `on_NAME` for each request that it answers."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lent: list[Any] = []

    def call(self, function: Remote, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Call a function of the other side."""
        return self.ask("call", function, arguments, keywords)

    def ask(self, request: str, *arguments: Any) -> Any:
        """Return the other side's reply, or raise its error."""
        send(self._connection, request, self.encode(arguments))
        return self.listen()

    def reply(self, value: Any) -> None:
        """End the other side's `listen`."""
        send(self._connection, "value", self.encode(value))

    def listen(self) -> Any:
        """Answer requests until a reply comes, and return that."""
        while True:
            kind, content = receive(self._connection)
            if kind == "value":
                return self.decode(content)
            if kind == "error":
                raise _rebuilt(*content)
            try:
                self.reply(getattr(self, f"on_{kind}")(*self.decode(content)))
            except BaseException as error:  # sys.exit() in an answer is one more wrong answer
                kinds = [each.__name__ for each in type(error).__mro__]
                send(self._connection, "error", [kinds, str(error)])

    def lend(self, value: Any) -> Any:
        """Return the form of an object that stays here."""
        self._lent.append(value)
        return ["mine", len(self._lent) - 1]

    def encode(self, value: Any) -> Any:
        """Return a value as JSON: itself, or a list of its kind and its content."""
        if isinstance(value, Remote):
            return ["yours", value._number]
        if callable(value):
            return self.lend(value)
        if hasattr(value, "__array__"):
            return self._encode_array(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, complex):
            return self._encode_array(np.complex128(value))
        if isinstance(value, Collection | Iterator):
            return self._encode_container(value)
        return float(value) if hasattr(value, "__float__") else self.lend(value)

    def _encode_array(self, value: Any) -> Any:
        if type(value).__module__.startswith("torch"):
            return ["tensor", self._encode_array(value.detach().numpy())]
        array = np.asarray(value)
        if not _PLAIN_ARRAY.fullmatch(array.dtype.str):
            return ["objects", [self.encode(array.ravel().tolist()), array.shape]]
        content = [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]
        return ["scalar" if isinstance(value, np.generic) else "array", content]

    def _encode_container(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return ["dict", [*map(self.encode, value.items())]]
        items = [*map(self.encode, value)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["record", [type(value).__name__, value._fields, items]]
        kinds = [(tuple, "tuple"), (Set, "set"), (Iterator, "iterator"), (object, "list")]
        return [next(name for kind, name in kinds if isinstance(value, kind)), items]

    def decode(self, form: Any) -> Any:
        """Undo the other side's `encode`. No form can make this run any of its code."""
        match form:
            case None | bool() | int() | float() | str():
                return form
            case ["mine", int(number)]:
                return Remote(self, number)
            case ["yours", int(number)]:
                return self._lent[number]
            case ["array" | "scalar" as kind, [of, shape, data]] if _PLAIN_ARRAY.fullmatch(of):
                array = np.frombuffer(base64.b64decode(data), of).reshape(shape).copy()
                return array[()] if kind == "scalar" else array
            case ["objects", [items, shape]]:
                return np.fromiter(self.decode(items), object).reshape(shape)
            case ["tensor", array]:
                import torch  # late: most checks never need it

                return torch.from_numpy(self.decode(array))
            case ["record", [name, fields, items]]:
                return namedtuple(name, fields)(*map(self.decode, items))
            case [str(kind), list(items)] if kind in _CONTAINERS:
                return _CONTAINERS[kind]([*map(self.decode, items)])  # type: ignore[operator]
        raise ValueError("what came back is no value")


def _rebuilt(kinds: list[str], text: str) -> Exception:
    """Return an error with the name and the text of the other side's."""
    base = next((_ERRORS[kind] for kind in kinds if kind in _ERRORS), Exception)
    return type(kinds[0], (base,), {"__init__": lambda _: None, "__str__": lambda _: str(text)})()
