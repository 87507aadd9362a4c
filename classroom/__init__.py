"""The book's assignments, and the tools that hand them out and grade them. See README.md."""

import sys

# If it can, jsonschema imports this to check addresses, which no notebook needs. It builds a
# parser at once, which takes longer than all else that a short command does.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
