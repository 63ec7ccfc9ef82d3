"""Prints docs/api.md from the package's docstrings, and fails if a public name has none.

    python3 tests/docs/describe_api.py > docs/api.md

It reads the source and imports none of it, so it needs neither torch nor PyGObject.
"""

import ast
import inspect
import re
import sys
import textwrap
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "gst" / "python" / "speechfeat"
MODULES = {"__init__": "", "torch": "torch.", "gst": "gst."}
SPECIAL_METHODS = ("__call__", "__getitem__", "__len__")  # shown if they have a docstring

INTRODUCTION = """\
<!-- Made by: python3 tests/docs/describe_api.py > docs/api.md -->
# Python API

This page lists everything public in `speechfeat`, `speechfeat.torch` and `speechfeat.gst`. For
examples, see [Python](python.md), [Training](training.md) and [Many streams](streams.md).

A **line** is a string of [elements](elements.md) with `!` between them, and a **key** is the name
of an utterance. In shapes, B is the number of utterances in a batch, T their padded length, and dim
the number of columns in a frame.
"""


def parse(module):
    return ast.parse((PACKAGE / f"{module}.py").read_text()).body


def definitions(body):
    """The name, node and docstring of each class, function and variable in a list of statements."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name, node, ast.get_docstring(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            is_documented = isinstance(following, ast.Expr) and isinstance(
                following.value, ast.Constant
            )
            text = inspect.cleandoc(following.value.value) if is_documented else None
            yield ast.unparse(target), node, text


def look_up(module, name):
    """The module, node and docstring of a name, which may be imported from another module."""
    body = parse(module)
    for defined, node, text in definitions(body):
        if defined == name:
            return module, node, text
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.level:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return look_up(node.module, alias.name)
    raise SystemExit(f"{module}.py does not define {name}")


def members(module, definition):
    """Like definitions(), for a class, with its private bases and what __init__ sets."""
    for base in definition.bases:
        if isinstance(base, ast.Name) and base.id.startswith("_"):
            yield from members(*look_up(module, base.id)[:2])
    for name, node, text in definitions(definition.body):
        yield name, node, text
        if name == "__init__":
            for target, *rest in definitions(node.body):
                if target.startswith("self."):
                    yield target.removeprefix("self."), *rest


def require(name, text):
    if not text:
        raise SystemExit(f"{name} is public, and has no docstring")
    return text


def parameters(function):
    """Each as it is written in a call's synopsis, without its type."""
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    written = ast.unparse(function.args).replace("'", '"').split(", ")
    return [parameter for parameter in written if parameter not in ("self", "")]


def signature(name, function):
    text = f"{name}({', '.join(parameters(function))})"
    return f"```py\n{textwrap.fill(text, 100, subsequent_indent='    ')}\n```"


def table(heading, rows):
    lines = [f"| {heading} | Meaning |", "|---|---|"]
    for name, text in rows:
        meaning = " ".join(text.split()).replace("|", "\\|")
        lines.append(f"| {name} | {meaning} |")
    return "\n".join(lines)


def argument_table(name, function, section):
    rows = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", section, re.MULTILINE)
    actual = [re.sub(r"\*|=.*", "", each) for each in parameters(function) if each != "*"]
    if [argument for argument, _ in rows] != actual:
        raise SystemExit(f"the docstring of {name} must list the arguments {', '.join(actual)}")
    return table("Argument", [(f"`{argument}`", text) for argument, text in rows])


def paragraphs(name, text, function=None):
    for paragraph in require(name, text).split("\n\n"):
        if paragraph.startswith("Args:"):
            yield argument_table(name, function, paragraph)
        elif paragraph.startswith("    "):
            yield f"```py\n{textwrap.dedent(paragraph)}\n```"
        else:
            yield paragraph


def is_method(node):
    return isinstance(node, ast.FunctionDef) and not any(
        ast.unparse(decorator).endswith("property") for decorator in node.decorator_list
    )


def describe_class(name, module, definition, text):
    constructor, attributes, methods = None, [], []
    for member, node, own_text in members(module, definition):
        if member == "__init__":
            constructor = node
        elif member.startswith("_") and not (member in SPECIAL_METHODS and own_text):
            continue
        elif is_method(node):
            methods.append((member, node, own_text))
        else:
            attributes.append((f"`{member}`", require(f"{name}.{member}", own_text)))

    # A class whose docstring explains no arguments is not for users to make.
    if "\nArgs:" in require(name, text):
        yield signature(f"speechfeat.{name}", constructor)
    yield from paragraphs(name, text, constructor)
    for base in map(ast.unparse, definition.bases):
        if base.endswith(("Error", "Warning")):
            yield f"It is a `{base}`."
    if attributes:
        yield table("Attribute", attributes)
    for member, node, own_text in methods:
        yield f"### `{name}.{member}`"
        yield signature(member, node)
        yield from paragraphs(f"{name}.{member}", own_text, node)


def describe(name, module, node, text):
    yield f"## `{name}`"
    if isinstance(node, ast.ClassDef):
        yield from describe_class(name, module, node, text)
        return
    if isinstance(node, ast.FunctionDef):
        yield signature(f"speechfeat.{name}", node)
    yield from paragraphs(name, text, node)


def main():
    index, sections = [], []
    for module, prefix in MODULES.items():
        exported = ast.literal_eval(look_up(module, "__all__")[1].value)
        for own_name in sorted(exported, key=lambda name: (name.startswith("_"), name.lower())):
            name = prefix + own_name
            home, node, text = look_up(module, own_name)
            sections += describe(name, home, node, text)
            link = f"[`{name}`](#{name.replace('.', '').lower()})"
            index.append((link, text.split("\n\n")[0]))
    sys.stdout.write("\n".join([INTRODUCTION, "\n\n".join([table("Name", index), *sections]), ""]))


if __name__ == "__main__":
    main()
