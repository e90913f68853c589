"""Users' names as C identifiers and comments, which they cannot break out of."""

import re
import unicodedata
from collections.abc import Iterable

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast std struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
"""
# What the C library and Arduino call their own, of the names that one might give a file.
_LIBRARIES = """
    abort abs assert boolean byte calloc clock constrain delay div errno exit free getchar index
    init labs linux loop main malloc map max memcpy memset micros millis min open close printf
    putchar puts raise rand random read remove rename setup signal sq system time tone unix word
    write yield HUGE_VAL INFINITY NAN NULL
"""
_MATH = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[lt]?gamma"
    r"|ceil|floor|trunc|l{0,2}(rint|round)|nearbyint|f(abs|dim|ma|max|min|mod|inite|pclassify)"
    r"|rem(ainder|quo)|copysign|nan|next(after|toward)|frexp|ldexp|modf|scalbl?n|ilogb|[jy][01n]"
    r"|signbit|is(finite|inf|nan|normal))[fl]?"
)


def _ascii_words(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", plain))


def function_name(stem: str) -> str:
    name = _ascii_words(stem) or "model"
    is_taken = name in (_KEYWORDS + _LIBRARIES).split() or _MATH.fullmatch(name)
    return f"model_{name}" if is_taken or name[0].isdigit() else name


def constant_names(prefix: str, names: Iterable[str]) -> list[str]:
    """One distinct upper-case identifier for each name."""
    found: list[str] = []
    for position, name in enumerate(names):
        candidate = f"{prefix}_{_ascii_words(name) or position}".upper()
        while candidate in found:
            candidate += f"_{position}"
        found.append(candidate)
    return found


def comment(text: str) -> str:
    """One line that neither ends a comment, opens one, nor holds a trigraph."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable)
