"""The version of a node's code: a digest of its module and all of `usn` that this imports."""

import ast
from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent.parent

# These cannot change an output. Settings do, but through their values, which are compared apart.
INERT = (
    "usn.config.",
    "usn.runtime.checkpoints",
    "usn.errors",
    "usn.runtime.files",
    "usn.runtime.progress",
)


@cache
def code_version(module: str) -> str:
    """Comments, docstrings and layout do not count. Page templates beside a module do."""
    reached, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name not in reached and not name.startswith(INERT) and _source_file(name):
            reached.add(name)
            pending += _read(name)[1]
    return sha256("".join(_read(name)[0] for name in sorted(reached)).encode()).hexdigest()[:16]


@cache
def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts)
    candidates = (
        [path.with_suffix(".py"), path / "__init__.py"] if package == "usn" and parts else []
    )
    return next(filter(Path.is_file, candidates), None)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's meaning as text, and the names that it imports anywhere in its body."""
    path = _source_file(module)
    assert path is not None
    tree = _WithoutInertCode().visit(ast.parse(path.read_bytes()))
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [str(node.module), *(f"{node.module}.{a.name}" for a in node.names)]
    code = ast.unparse(tree)
    templates = [t for t in sorted(path.parent.glob("**/*.html*")) if t.name in code]
    return code + "".join(template.read_text(encoding="utf-8") for template in templates), imported


class _WithoutInertCode(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)
