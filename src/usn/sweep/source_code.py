"""What a Python file means and what it refers to, read without running it."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path

IMPORT_PATH = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)+")
FILE_NAME = re.compile(r"[\w/-]{1,100}\.(?!py$)[\w.]{1,20}")
Nodes = list[ast.AST]


@dataclass(frozen=True)
class SourceCode:
    """Every reference is a dotted name: a module, perhaps followed by something in it.

    Attributes:
        imports: what it imports anywhere in its body, and the attributes that it takes from that.
        mentions: strings that may be import paths, such as a Gymnasium entry point.
        aliases: the reference behind each name that an import binds.
        lazy: the references behind each name that it imports only when asked for that name.
    """

    digest: str
    imports: frozenset[str] = frozenset()
    mentions: frozenset[str] = frozenset()
    aliases: dict[str, str] = field(default_factory=dict)
    lazy: dict[str, set[str]] = field(default_factory=dict)


def short_digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def read_source(module: str, path: Path) -> SourceCode:
    """Comments, docstrings and layout do not count. A file beside it that it names does."""
    try:
        tree = _WithoutInertCode().visit(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):  # Compiled; or broken, which importing it will report.
        return SourceCode(short_digest(path.read_bytes()))
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    content, nodes = _canonical(tree).encode(), list(ast.walk(tree))
    for name in sorted(filter(FILE_NAME.fullmatch, _strings(nodes))):
        for file in filter(Path.is_file, (path.parent / name, path.parent / "templates" / name)):
            content += file.read_bytes().replace(b"\r\n", b"\n")
    lazy, deferred = _lazy_names(tree, nodes, package)
    nodes = [node for node in nodes if node not in deferred]
    bound = list(_bindings(nodes, package))
    imports = {target for _, _, target in bound}
    for node in nodes:
        if isinstance(node, ast.Attribute) and (chain := _dotted(node)):
            first, _, rest = chain.partition(".")
            imports |= {f"{value}.{rest}" for name, value, _ in bound if name == first}
    aliases = {name: value for name, value, _ in bound}
    return SourceCode(short_digest(content), frozenset(imports), _mentions(nodes), aliases, lazy)


class _WithoutInertCode(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if _dotted(node.test).endswith("TYPE_CHECKING") else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """Some Pythons pad an f-string with empty pieces."""
        node.values = [v for v in node.values if not isinstance(v, ast.Constant) or v.value]
        return self.generic_visit(node)


def _canonical(node: object) -> str:
    """The same text in every Python, which `ast.unparse` and `ast.dump` do not give."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        # Later Pythons add fields, which are empty in code that earlier ones can run.
        given = [(key, value) for key, value in ast.iter_fields(node) if value not in (None, [])]
        return f"{type(node).__name__}({','.join(f'{k}={_canonical(v)}' for k, v in given)})"
    return f"[{','.join(map(_canonical, node))}]" if isinstance(node, list) else ascii(node)


def _strings(nodes: Nodes) -> set[str]:
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def _mentions(nodes: Nodes) -> frozenset[str]:
    return frozenset(
        text.replace(":", ".") for text in filter(IMPORT_PATH.fullmatch, _strings(nodes))
    )


def _dotted(node: ast.AST) -> str:
    """`a.b.c` as text, and any other expression as none."""
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _bindings(nodes: Nodes, package: str) -> Iterator[tuple[str, str, str]]:
    """For each import: the name that it binds, what that name stands for, and what is imported."""
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                value = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or value, value, alias.name
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # A relative import outside any package.
                origin = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    target = f"{origin}.{alias.name}"
                    yield alias.asname or alias.name, target, target


def _lazy_names(
    tree: ast.Module, nodes: Nodes, package: str
) -> tuple[dict[str, set[str]], set[ast.AST]]:
    """Those of `lazy_loader.attach` and of a module's `__getattr__`, and the latter's nodes."""
    lazy, deferred = dict[str, set[str]](), set[ast.AST]()
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "submod_attrs":
            with suppress(ValueError):
                for module, names in ast.literal_eval(node.value).items():
                    lazy |= {name: {f"{package}.{module}.{name}"} for name in names}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__getattr__":
            inner = list(ast.walk(node))
            targets = {target for _, _, target in _bindings(inner, package)} | _mentions(inner)
            if names := set(filter(str.isidentifier, _strings(inner))):
                lazy |= dict.fromkeys(names, targets)
                deferred.update(inner)
    return lazy, deferred
