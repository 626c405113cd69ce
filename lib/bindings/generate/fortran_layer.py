"""Writes fdnnuq_c.f90: the whole C API as Fortran 2008 interfaces."""

import textwrap

from headers import Api, Signature, Type

NUMBERS = {
    "double": "real(c_double)",
    "float": "real(c_float)",
    "size_t": "integer(c_size_t)",
    "char": "character(kind=c_char)",
} | {f"{u}int{n}_t": f"integer(c_int{n}_t)" for u in ("", "u") for n in (8, 16, 32, 64)}


def value_type(api: Api, kind: Type | Signature) -> str:
    if isinstance(kind, Signature) or (kind.base in api.callbacks and not kind.depth):
        return "type(c_funptr)"
    return "type(c_ptr)" if kind.depth else NUMBERS[api.base(kind)]


def dummy(api: Api, name: str, kind: Type) -> str:
    intent = "intent(in)" if kind.const else "intent(inout)"
    if kind.depth > 1:
        return f"type(c_ptr), {intent} :: {name}{'(*)' if kind.const else ''}"
    if kind.depth and api.base(kind) in NUMBERS:
        return f"{NUMBERS[api.base(kind)]}, {intent} :: {name}(*)"
    return f"{value_type(api, kind)}, value :: {name}"


def interface(api: Api, function: Signature, binding: str) -> list[str]:
    returns = function.result != Type("void", 0, const=False)
    form = "function" if returns else "subroutine"
    head = f"{form} {function.name}({', '.join(function.parameters)}) {binding}"
    body = ["import", *(dummy(api, *each) for each in function.parameters.items())]
    body += [f"{value_type(api, function.result)} :: {function.name}"] if returns else []
    continued = " &\n        ".join(textwrap.wrap(head, 90))
    return [f"    {continued}", *(f"      {line}" for line in body), f"    end {form}"]


def source(api: Api) -> str:
    lines = ["! The whole C API. Generated from the public headers.", "module fdnnuq_c"]
    lines += ["  use, intrinsic :: iso_c_binding", "  implicit none", ""]
    lines += [f"  integer(c_int32_t), parameter :: {k} = {v}" for k, v in api.constants.items()]
    for name, fields in api.structs.items():
        lines += ["", f"  type, bind(c) :: {name}"]
        lines += [f"    {value_type(api, kind)} :: {key}" for key, kind in fields.items()]
        lines += ["  end type"]
    lines += ["", "  abstract interface"]
    for callback in api.callbacks.values():
        lines += interface(api, callback, "bind(c)")
    lines += ["  end interface", "", "  interface"]
    for function in api.functions:
        lines += interface(api, function, "bind(c)")
    return "\n".join([*lines, "  end interface", "end module", ""])
