"""Writes fdnnuq/c.py: the whole C API in ctypes."""

from headers import Api, Signature, Type

NUMBERS = {"double": "c_double", "float": "c_float", "size_t": "c_size_t"} | {
    f"{sign}int{bits}_t": f"c_{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

PREAMBLE = '''"""The whole C API, without its prefix. Generated from the public headers."""

import ctypes
from typing import Any

from ._library import Function, Pointer, Text, Texts, bind


def __getattr__(name: str) -> Any:
    if name not in _SIGNATURES:
        raise AttributeError(f"libfdnnuq has no fdnnuq_{name}")
    function = globals()[name] = bind(f"fdnnuq_{name}", *_SIGNATURES[name])
    return function


def __dir__() -> list[str]:
    return sorted({*globals(), *_SIGNATURES})

'''


def short(name: str) -> str:
    return name[len("fdnnuq_") :]


def plain(api: Api, kind: Type | Signature) -> str:
    """As a result, a field or a callback's argument, where pointers are bare addresses."""
    if isinstance(kind, Signature):
        types = [plain(api, each) for each in (kind.result, *kind.parameters.values())]
        return f"ctypes.CFUNCTYPE({', '.join(types)})"
    if kind.base == "char" and kind.depth == 1 and kind.const:
        return "ctypes.c_char_p"
    if kind.depth or kind.base in api.callbacks:
        return "ctypes.c_void_p"
    return "None" if kind.base == "void" else f"ctypes.{NUMBERS[api.base(kind)]}"


def argument(api: Api, kind: Type) -> str:
    if kind.base == "char" and kind.const and kind.depth < 3:
        return "Text" if kind.depth == 1 else "Texts"
    if kind.depth > 1 or (kind.depth and api.base(kind) in NUMBERS):
        target = plain(api, Type(kind.base, kind.depth - 1, const=True))
        return f"Pointer({target}, written={not kind.const})"
    return plain(api, kind)


def source(api: Api) -> str:
    lines = [PREAMBLE]
    lines += [f"{short(name)} = {value}" for name, value in api.constants.items()]
    lines += [f"{short(name)} = {plain(api, each)}" for name, each in api.callbacks.items()]
    for name, fields in api.structs.items():
        lines += ["", "", f"class {short(name)}(ctypes.Structure):", "    _fields_ = ("]
        lines += [f'        ("{key}", {plain(api, kind)}),' for key, kind in fields.items()]
        lines += ["    )", ""]
    lines += ["", *(f"{short(function.name)}: Function" for function in api.functions)]
    lines += ["", "_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {"]
    for function in api.functions:
        arguments = ", ".join(argument(api, kind) for kind in function.parameters.values())
        result = plain(api, function.result)
        lines += [f'    "{short(function.name)}": ({result}, [{arguments}]),']
    return "\n".join([*lines, "}", ""])
