"""Comments in C source, which may look like code, and literals, which may look like comments."""

import re

# Its one group is the literal.
COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL
)
_IN_BYTES = re.compile(COMMENT_OR_LITERAL.pattern.encode(), re.DOTALL)


def without_comments(code: bytes) -> bytes:
    return _IN_BYTES.sub(lambda found: found[1] or b" ", code)
