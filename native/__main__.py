"""Compile the package that is named, and print what `Library` loads."""

import json
import sys

from steerdex.native.compiler import compile_package
from steerdex.native.library import target_machine

signatures, code = compile_package(sys.argv[1], target_machine())
sys.stdout.buffer.write(json.dumps(signatures).encode() + b"\n" + code)
