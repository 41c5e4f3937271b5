"""Which parts of a script may be swayed by what its queued calls will return.

The script is walked in the order in which it runs, loops until nothing more changes. In doubt, a
part counts as swayed, which costs the user no more than another round of approval.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

from sayso.tools.python.source import Source, Span

_STORING = ("append", "extend", "add", "insert", "update", "setdefault", "appendleft")
_MUTATING = (*_STORING, "pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse")
# These take any value, so a stand-in cannot make them fail.
_CARRYING = (ast.Name, ast.JoinedStr, ast.FormattedValue, ast.Tuple, ast.List, ast.Dict, ast.Expr)


class Sway:
    def __init__(self, source: Source, queued: Collection[Span], is_tool: Callable[[str], bool]) -> None:
        self._source = source
        self._queued = queued
        self._is_tool = is_tool
        self._functions: defaultdict[str, list[ast.FunctionDef]] = defaultdict(list)
        for node in ast.walk(source.tree):
            if isinstance(node, ast.FunctionDef):
                self._functions[node.name].append(node)
        self._names: set[str] = set()  # swayed variables, and functions with a swayed result
        self._doubts: set[str] = set()  # why it is not certain that the script gets here
        self._entered: dict[str, object] = {}  # function → the state that it was last walked in
        self._inside = ""
        self._inspections = 0  # uses of a swayed value that could fail
        self._calls: dict[Span, bool] = {}
        self._lines: set[int] = set()
        try:
            self._block(source.tree.body)
            self._understood = all(span in self._calls for span in queued)
        except RecursionError:
            self._understood = False

    def reaches_call(self, span: Span) -> bool:
        return not self._understood or self._calls.get(span, True)

    def reaches_line(self, line: int) -> bool:
        return not self._understood or line in self._lines

    def _block(self, nodes: Iterable[ast.AST | None]) -> bool:
        return sum(self._visit(node) for node in nodes if node) > 0

    def _visit(self, node: ast.AST) -> bool:
        """Whether its value is swayed."""
        swayed = self._statement(node) if isinstance(node, ast.stmt) else self._expression(node)
        if (swayed or self._doubts) and isinstance(node, ast.stmt | ast.expr):
            self._lines.add(node.lineno)
        return swayed

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.FunctionDef():
                pass
            case ast.Assign(targets, value):
                self._store(targets, self._visit(value))
            case ast.AugAssign(target, _, value):
                self._store([target], self._inspect(self._block([target, value])))
            case ast.AnnAssign():
                self._store([node.target], self._block([node.value]))
            case ast.If(test, body, otherwise):
                with self._branch(self._visit(test)):
                    self._block([*body, *otherwise])
            case ast.For(target, values, body, otherwise):
                self._loop(target, values, body, otherwise)
            case ast.While(test, body, otherwise):
                self._loop(None, test, body, otherwise)
            case ast.Match(subject, cases):
                with self._branch(self._visit(subject)):
                    self._block(cases)
            case ast.Try():
                self._try(node)
            case ast.Return(value):
                if self._block([value]) or self._doubts:
                    self._names.add(self._inside)
                self._jump("return")
            case ast.Break() | ast.Continue():
                self._jump(type(node).__name__.lower())
            case _:
                with self._branch(self._block(ast.iter_child_nodes(node))):
                    if isinstance(node, ast.Raise | ast.Assert):
                        self._inspect(bool(self._doubts))
        return False

    def _expression(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                self._enter(name, swayed_arguments=False)
                return name in self._names
            case ast.Call():
                return self._call(node)
            case ast.NamedExpr(target, value):
                self._store([target], swayed := self._visit(value))
                return swayed
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)) if self._doubts:
                self._names.add(name)
                return True
            case ast.IfExp(test, first, second):
                with self._branch(swayed := self._visit(test)):
                    return self._block([first, second]) or swayed
            case ast.BoolOp(_, values):
                with self._branch(swayed := self._block(values[:-1])):
                    return self._block(values if swayed else values[-1:]) or swayed
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node.generators, [node.elt])
            case ast.DictComp():
                return self._comprehension(node.generators, [node.key, node.value])
        swayed = self._block(ast.iter_child_nodes(node))
        return swayed if isinstance(node, _CARRYING) else self._inspect(swayed)

    def _call(self, node: ast.Call) -> bool:
        function = node.func
        name = function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")
        arguments = self._block([*node.args, *(keyword.value for keyword in node.keywords)])
        self._enter(name, swayed_arguments=arguments)
        if isinstance(function, ast.Attribute):
            swayed = self._visit(function.value) or arguments
            if name in _MUTATING or name in self._functions:
                self._store([function.value], arguments)
        else:
            swayed = self._visit(function) or arguments
        span = self._source.span(node)
        self._calls[span] = self._calls.get(span, False) or swayed or bool(self._doubts)
        if self._calls[span] and self._is_tool(name):
            self._doubts.add("order")  # it may be skipped or changed, and later calls must not overtake it
        if name not in ("print", "str", *_STORING):
            self._inspect(swayed)
        return swayed or span in self._queued or (name in self._functions and name in self._names)

    def _enter(self, name: str, *, swayed_arguments: bool) -> None:
        functions = self._functions.get(name, ())
        for function in functions if swayed_arguments else ():
            self._names.update(x.arg for x in ast.walk(function.args) if isinstance(x, ast.arg))
        state = (len(self._names), bool(self._doubts))
        if functions and self._entered.get(name) != state:
            self._entered[name] = state
            outside, self._inside = self._inside, name
            with self._ending("return"):
                self._block(statement for function in functions for statement in function.body)
            self._inside = outside

    def _store(self, targets: Iterable[ast.expr], swayed: bool) -> None:
        for target in targets:
            match target:
                case ast.Name(name) if swayed or self._doubts:
                    self._names.add(name)
                case ast.Tuple(parts) | ast.List(parts):
                    self._store(parts, self._inspect(swayed))
                case ast.Subscript(holder, key):
                    self._store([holder], self._visit(key) or swayed)
                case ast.Attribute(holder) | ast.Starred(holder):
                    self._store([holder], swayed)
                case ast.Call(ast.Attribute(holder)):  # groups.setdefault(key, []).append(…)
                    self._store([holder], swayed)
            if swayed:
                self._lines.add(target.lineno)

    def _loop(
        self, target: ast.expr | None, head: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt]
    ) -> None:
        with self._ending("break"):
            for _ in self._until_stable():
                with self._branch(swayed := self._visit(head)), self._ending("continue"):
                    self._store([target] if target else [], swayed)
                    self._block(body)
            self._block(otherwise)

    def _comprehension(self, generators: list[ast.comprehension], results: list[ast.expr]) -> bool:
        if not generators:
            return self._block(results)
        first, swayed = generators[0], False
        for _ in self._until_stable():
            self._store([first.target], swayed := self._visit(first.iter))
            with self._branch(swayed := self._block(first.ifs) or swayed):
                swayed = self._comprehension(generators[1:], results) or swayed
        return swayed

    def _try(self, node: ast.Try) -> None:
        """A stand-in may raise where the real value would not, and that would be caught here."""
        before = self._inspections
        for part in (*node.body, *node.handlers, *node.orelse):
            with self._branch(self._inspections > before):
                self._visit(part)
        self._block(node.finalbody)

    def _inspect(self, swayed: bool) -> bool:
        self._inspections += swayed
        return swayed

    def _jump(self, kind: str) -> None:
        if self._doubts:
            self._doubts.add(kind)

    def _until_stable(self) -> Iterator[None]:
        state = None
        while state != (state := (len(self._names), len(self._doubts))):
            yield

    @contextmanager
    def _branch(self, swayed: bool) -> Iterator[None]:
        with self._ending("branch"):
            if swayed:
                self._doubts.add("branch")
            yield

    @contextmanager
    def _ending(self, doubt: str) -> Iterator[None]:
        """This doubt, if it arises inside, goes no further."""
        had = doubt in self._doubts
        yield
        if not had:
            self._doubts.discard(doubt)
