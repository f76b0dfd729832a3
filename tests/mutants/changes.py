"""Finds the small changes that can be made to C++ as clang-format lays it out."""
import dataclasses
import itertools
import random
import re
from collections.abc import Iterable, Iterator

COMMENTS_AND_LITERALS = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|^\#.*|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'])'""",
    re.MULTILINE)

# The start of a call, an assignment or a jump. A declaration has a second name after its type.
STATEMENT = re.compile(r"""
    (?<=[;{}:]) \s*\n\ +
    (?! (?:if|for|while|switch|catch|return|static_assert|operator)\b(?!;) )
    (?P<start> (?:break|continue|return); | throw\b | \+\+ | --
             | \*?[a-z_][\w:]* (?: [(.\[] | -> | \+\+ | -- | \ [-+*/|&]?=\s ) )""", re.VERBOSE)

# Kind, operator and replacement. clang-format puts spaces around binary operators alone.
OPERATORS = [
    ("flip", "==", "!="), ("flip", "!=", "=="), ("flip", "&&", "||"), ("flip", "||", "&&"),
    ("flip", "<", ">="), ("flip", "<=", ">"), ("flip", ">", "<="), ("flip", ">=", "<"),
    ("boundary", "<", "<="), ("boundary", "<=", "<"),
    ("boundary", ">", ">="), ("boundary", ">=", ">"),
    ("sign", "+", "-"), ("sign", "-", "+"), ("sign", "+=", "-="), ("sign", "-=", "+="),
]
OPPOSITES = {"true": "false", "false": "true", "std::min": "std::max", "std::max": "std::min"}

Edit = tuple[str, int, int, str]  # Kind, start, end and replacement.


@dataclasses.dataclass(frozen=True)
class Change:
    file: str
    original: str = dataclasses.field(repr=False)  # The whole file.
    kind: str
    start: int
    end: int
    replacement: str

    @property
    def line(self) -> int:
        return self.original.count("\n", 0, self.start) + 1

    @property
    def name(self) -> str:
        column = self.start - self.original.rfind("\n", 0, self.start)
        return f"{self.file}:{self.line}:{column}:{self.kind}"

    @property
    def mutated(self) -> str:
        return self.original[:self.start] + self.replacement + self.original[self.end:]

    @property
    def before(self) -> str:
        return self._lines_around(self.original[self.start:self.end])

    @property
    def after(self) -> str:
        return self._lines_around(self.replacement)

    def _lines_around(self, middle: str) -> str:
        head = self.original[:self.start].rpartition("\n")[2]
        tail = self.original[self.end:].partition("\n")[0]
        return " ".join((head + middle + tail).split())


def find_changes(file: str, text: str) -> list[Change]:
    """In the file's order. None moves a line, since that alone could change the object code."""
    code = COMMENTS_AND_LITERALS.sub(lambda match: re.sub(".", " ", match[0]), text)
    edits = itertools.chain(dropped_statements(code), negated_conditions(code, text), swaps(code))
    return sorted((Change(file, text, *edit) for edit in edits), key=lambda change: change.start)


def shuffled(changes: Iterable[Change], seed: int) -> list[Change]:
    """One change of each line, so that a line is no likelier to be drawn for having many."""
    generator = random.Random(seed)
    lines = itertools.groupby(changes, lambda change: (change.file, change.line))
    drawn = [generator.choice(list(choices)) for _, choices in lines]
    generator.shuffle(drawn)
    return drawn


def end_of_expression(code: str, start: int) -> int:
    """Where the first semicolon or closing bracket stands that is in no bracket of its own."""
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] in "([{") - (code[at] in ")]}")
        if depth < 0 or (depth == 0 and code[at] == ";"):
            return at
    return len(code) - 1


def dropped_statements(code: str) -> Iterator[Edit]:
    for match in STATEMENT.finditer(code):
        start = match.start("start")
        end = end_of_expression(code, start)
        if code[end] == ";":
            yield "drop", start, end + 1, "{}" + "\n" * code.count("\n", start, end)


def negated_conditions(code: str, text: str) -> Iterator[Edit]:
    for match in re.finditer(r"\bif \(", code):
        start = match.end()
        end = end_of_expression(code, start)
        if code[end] == ";":  # That was an initialiser, and the condition follows.
            start, end = end + 2, end_of_expression(code, end + 1)
        if not re.match(r"[^(]* =\s", code[start:end]):  # A declaration cannot be negated.
            yield "negate", start, end, f"!({text[start:end]})"


def swaps(code: str) -> Iterator[Edit]:
    for kind, operator, replacement in OPERATORS:
        for match in re.finditer(rf"(?<= ){re.escape(operator)}(?=\s)", code):
            yield kind, match.start(), match.end(), replacement
    for match in re.finditer(rf"\b(?:{'|'.join(OPPOSITES)})\b", code):
        yield "opposite", match.start(), match.end(), OPPOSITES[match[0]]
