"""The program in a student's kernel: IPython, which runs their cells and answers the judge's calls.

The student can change all of it, so nothing outside believes it. What is printed goes to its
standard output, and all else to the two connections whose descriptors are its arguments.
"""

import base64
import builtins
import os
import sys
from multiprocessing.connection import Connection
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from classroom.handout.checks import run_unaided
from classroom.running import wire


class _Shell(InteractiveShell):
    orders: Connection

    def show(self, data: dict[str, Any], metadata: dict[str, Any] | None) -> None:
        texts = {
            kind: base64.b64encode(content).decode() if isinstance(content, bytes) else content
            for kind, content in data.items()
            if isinstance(content, bytes | str)
        }
        self.tell("display", texts, metadata or {})

    def tell(self, *message: Any) -> None:
        """Send an output, and wait until it is taken, lest printed text overtake it."""
        wire.send(self.orders, *message)
        wire.receive(self.orders)

    def ask_exit(self) -> None:
        wire.send(self.orders, "exit")

    def _ignore(self, *_: Any, **__: Any) -> None:
        """There is no window, and an error is reported without its traceback."""

    enable_gui = showtraceback = showsyntaxerror = show_usage_error = _ignore
    system = InteractiveShell.system_raw  # the usual one needs a terminal


class _Displays(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        _Shell.instance().show(data, metadata)

    def clear_output(self, wait: bool = False) -> None:
        _Shell.instance().tell("clear")


class _Results(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        _Shell.instance().show(format_dict, md_dict)


class Answers(wire.Peer):
    """The student's side of one check. `names` are those of their notebook."""

    def __init__(self, connection: Connection, names: dict[str, Any]) -> None:
        super().__init__(connection)
        self._names = names

    def on_find(self, wanted: list[str]) -> dict[str, Any]:
        return {name: self._names[name] for name in wanted if name in self._names}

    def on_attribute(self, owner: Any, name: str) -> Any:
        return getattr(owner, name)

    def on_call(self, function: Any, arguments: Any, keywords: Any, allow: str) -> Any:
        """Return the result, and the arguments as they are afterwards."""
        return run_unaided(lambda: function(*arguments, **keywords), allow), (arguments, keywords)


def _refuse_input(*_: Any) -> str:
    raise StdinNotImplementedError("nobody is there to type while a notebook is graded")


def main() -> None:
    """Carry out each order: a cell's code, or None to serve a check."""
    orders, calls = (Connection(int(handle)) for handle in sys.argv[1:])
    for connection in (orders, calls):
        os.set_inheritable(connection.fileno(), False)
    del sys.argv[1:]
    builtins.input, _Shell.orders = _refuse_input, orders
    shell = _Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        display_pub_class=_Displays,
        displayhook_class=_Results,
        display_page=True,
    )
    while True:
        (code,), error = wire.receive(orders), None
        if code is None:
            with shell.builtin_trap:  # which provides `display` and `get_ipython`
                Answers(calls, shell.user_ns).listen()
        else:
            result = shell.run_cell(code, store_history=True)
            error = result.error_before_exec or result.error_in_exec
        if error is not None:
            wire.send(orders, "error", type(error).__name__, str(error))
        wire.send(orders, "done")
