"""Keep text from becoming a mention, a link or formatting, in any chat's markup."""

import re

_MARKUP = re.compile(
    r"""
    (?P<our_link> ^[ ][ ]https?://\S+$ )
    | [<>@*~`|{}\\&#^$]
    | \](?=[(\[:]) | \[(?!PSI\])    # links
    | :(?=\S)                       # a URL's scheme, or an emoji
    | \.(?=[^\W\d]) | !(?=\S)       # a host's name, or an image
    | (?<![^\W_])_ | _(?![^\W_])    # inside a word, an underscore does nothing
    """,
    re.VERBOSE | re.MULTILINE,
)
_TO_FULL_WIDTH = 0xFEE0


def without_markup(text: str) -> str:
    """Swap each such character for its full-width twin, as no way of escaping works everywhere.

    An address alone on an indented line stays a link. Users' text never starts a line.
    """
    return _MARKUP.sub(lambda match: match["our_link"] or chr(ord(match[0]) + _TO_FULL_WIDTH), text)
