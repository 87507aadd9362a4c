"""The classroom's commands in the tests' own process, which has done their imports already."""

import io
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess

from classroom.__main__ import main


def classroom(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([*map(str, arguments)])
    return CompletedProcess(arguments, status, out.getvalue(), err.getvalue())
