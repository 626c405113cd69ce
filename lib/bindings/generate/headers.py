"""Reads the public headers, which keep to a small subset of C."""

import re
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
PREPROCESSOR = re.compile(r"^#ifdef __cplusplus\n.*\n#endif$|^#(?:.*\\\n)*.*$", re.MULTILINE)
# A comment, or a declaration up to the semicolon that is outside its braces.
ITEM = re.compile(r"/\*.*?\*/|(?=\S)(?:[^;{]|\{(?:/\*.*?\*/|[^}])*\})+;", re.DOTALL)


@dataclass(frozen=True)
class Type:
    base: str
    depth: int  # of pointers
    const: bool  # whether what the outermost pointer points to is constant

    @classmethod
    def parse(cls, text: str) -> "Type":
        (base,) = (word for word in re.findall(r"\w+", text) if word not in ("const", "struct"))
        levels = text.split("*")
        return cls(base, len(levels) - 1, len(levels) > 1 and "const" in levels[-2].split())


@dataclass(frozen=True)
class Signature:
    name: str
    result: Type
    parameters: dict[str, Type]


@dataclass
class Header:
    path: Path
    items: list[tuple[str, str]] = field(default_factory=list)  # comments and their declarations
    declarations: list[str] = field(default_factory=list)  # each on one line, without comments
    constants: dict[str, int] = field(default_factory=dict)
    aliases: dict[str, Type] = field(default_factory=dict)
    callbacks: list[Signature] = field(default_factory=list)
    structs: dict[str, dict[str, Type | Signature]] = field(default_factory=dict)
    functions: list[Signature] = field(default_factory=list)


def variable(text: str) -> tuple[str, Type]:
    match = re.fullmatch(r"(.*[ *])(\w+)(\[\w*\])?", text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a type and a name")
    return match[2], Type.parse(match[1] + ("*" if match[3] else ""))


def signature(text: str) -> Signature:
    """Of a function, or of a pointer to one."""
    head, _, tail = re.sub(r"\(\*(\w+)\)", r" \1", text, count=1).partition("(")
    parameters = [] if tail == "void)" else tail.removesuffix(")").split(",")
    return Signature(*variable(head), dict(map(variable, parameters)))


def members(body: str) -> dict[str, Type | Signature]:
    found: dict[str, Type | Signature] = {}
    for text in body.split(";")[:-1]:
        name, kind = (signature(text).name, signature(text)) if "(" in text else variable(text)
        found[name] = kind
    return found


def declare(header: Header, text: str, constants: dict[str, int]) -> None:
    if match := re.fullmatch(r"enum \{(.*)\}", text):
        for entry in filter(str.strip, match[1].split(",")):
            name, value = map(str.strip, entry.split("="))
            constants[name] = header.constants[name] = eval(value, {"__builtins__": {}}, constants)
    elif match := re.fullmatch(r"typedef struct \w+ \{(.*)\} (\w+)", text):
        header.structs[match[2]] = members(match[1])
    elif text.startswith("FDNNUQ_API "):
        header.functions.append(signature(text.removeprefix("FDNNUQ_API ")))
    elif text.startswith("typedef ") and "(" in text:
        header.callbacks.append(signature(text.removeprefix("typedef ")))
    elif not text.startswith("typedef struct "):
        header.aliases.update([variable(text.removeprefix("typedef "))])


def split(path: Path) -> list[tuple[str, str]]:
    """Each comment with the declarations that follow it before a blank line. Either may be ''."""
    text = PREPROCESSOR.sub("", path.read_text(encoding="utf-8"))
    items: list[tuple[str, str]] = []
    end = 0
    for match in ITEM.finditer(text):
        is_comment, gap = match[0].startswith("/*"), text[end : match.start()]
        if items and gap.count("\n") <= (0 if is_comment else 1):
            items[-1] = (items[-1][0], items[-1][1] + gap + match[0])
        else:
            items.append((match[0], "") if is_comment else ("", match[0]))
        end = match.end()
    return [(comment, code.strip()) for comment, code in items]


def gathered(include: Path) -> list[Path]:
    """The headers that fdnnuq.h gathers, base.h first."""
    names = re.findall(r"#include <(fdnnuq/\w+\.h)>", (include / "fdnnuq.h").read_text("utf-8"))
    paths = [include / name for name in names if (include / name).exists()]
    return sorted(paths, key=lambda path: path.stem != "base")


def read(include: Path) -> list[Header]:
    headers = [Header(path, split(path)) for path in gathered(include)]
    constants: dict[str, int] = {}
    for header in headers:
        for _, code in header.items:
            for text in ITEM.findall(COMMENT.sub(" ", code)):
                text = " ".join(text.removesuffix(";").split())
                header.declarations.append(text)
                try:
                    declare(header, text, constants)
                except (ValueError, NameError, SyntaxError) as error:
                    raise SystemExit(f"{header.path}: cannot bind `{text}`: {error}") from error
    return headers


class Api:
    """The declarations of all the headers together."""

    def __init__(self, headers: list[Header]) -> None:
        self.constants = {name: v for h in headers for name, v in h.constants.items()}
        self.aliases = {name: kind for h in headers for name, kind in h.aliases.items()}
        self.callbacks = {callback.name: callback for h in headers for callback in h.callbacks}
        self.structs = {name: fields for h in headers for name, fields in h.structs.items()}
        self.functions = [function for h in headers for function in h.functions]

    def base(self, kind: Type) -> str:
        return self.aliases.get(kind.base, kind).base
