"""ARFF's declarations, and which attributes are labels in the Mulan, MEKA and Clus dialects."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError
from crfrank.formats.hierarchy import mulan_labels
from crfrank.formats.text import LineReader
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ITEM = re.compile(rf"""((?:\s*+\d++\s++)?+\s*+(?:{_QUOTED})\s*+|[^,%]*+)(,|%.*|$)""")
_ESCAPE = re.compile(r"\\(u[0-9a-cA-CeEfF][0-9a-fA-F]{3}|.)")
_BOOLEAN_PAIRS = {("0", "1"), ("no", "yes"), ("false", "true"), ("f", "t"), ("n", "y")}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric"} | {
    kind: kind for kind in ("string", "date", "hierarchical")
}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string, date or hierarchical
    values: tuple[str, ...] = ()

    @property
    def true_position(self) -> int | None:
        """For a pair of values such as `{0,1}` or `{yes,no}`, the position of the true one."""
        values = tuple(map(str.lower, self.values)) if self.kind == "nominal" else ()
        return 1 if values in _BOOLEAN_PAIRS else 0 if values[::-1] in _BOOLEAN_PAIRS else None


@dataclass(frozen=True)
class Header:
    attributes: list[Attribute]
    roles: list[str]
    hierarchy: Hierarchy | None


def read_header(lines: LineReader, options: ReadOptions) -> Header:
    """Take the lines up to `@data`."""
    relation, attributes = _declarations(lines)
    names = [attribute.name for attribute in attributes]
    lists = [name for name in options.labels if name.lower().endswith(".xml")]
    plain = replace(options, labels=()) if lists else options
    trained = role.known_names(set(names), options.trained.roles)
    names = [trained.get(name, name) for name in names]
    attributes = [a._replace(name=name) for a, name in zip(attributes, names, strict=True)]
    given = role.given_roles(names, {}, plain, lines.name)
    roles = {position: given[name] for position, name in enumerate(names) if name in given}
    label_list = Path(lists[0]) if lists else _label_list_beside(lines.source, names)
    parents = mulan_labels(label_list) if label_list else {}
    if {role.LABELS, role.INDICATOR}.isdisjoint(roles.values()):
        absent = sorted(parents.keys() - set(names))
        if absent and not options.labels_optional:
            raise InputError(f"{lines.name} has no attribute {quoted(absent[0])}", label_list)
        found: Sequence[int] = [position for position, name in enumerate(names) if name in parents]
        if not parents:
            found = _declared_labels(relation, attributes, options, lines.name)
        roles = {
            p: role.LABELS if attributes[p].true_position is None else role.INDICATOR for p in found
        } | roles
    hierarchy = None
    if any(parents.values()):
        hierarchy = Hierarchy.from_edges([(up, name) for name, up in parents.items()], lines.name)
    for position, attribute in enumerate(attributes):
        if attribute.kind == "hierarchical":
            roles.setdefault(position, role.LABELS)
            hierarchy = _clus_hierarchy(attribute.values, lines.name)
    as_classes = options.tag_separator is not None or role.LABELS in options.trained.roles.values()
    return Header(attributes, _all_roles(attributes, roles, as_classes, lines.name), hierarchy)


def _label_list_beside(source: PathName, names: Sequence[str] = ()) -> Path | None:
    """Mulan's XML file: `yeast.xml` for `yeast-train.arff`, or else one that fits."""
    path = Path(source)
    if source == "-" or not path.is_file():
        return None
    files = sorted(path.parent.glob("*.[xX][mM][lL]"), key=lambda file: (-len(file.stem), file))
    same_stem = [file for file in files if re.match(rf"{re.escape(file.stem)}[\W_]", path.name)]
    for file in [*same_stem, *files[:20]]:
        try:
            labels = mulan_labels(file)
        except InputError:
            if file in same_stem:
                raise
            continue
        if labels and (file in same_stem or labels.keys() <= set(names)):
            return file
    return None


def split_items(text: str) -> list[str]:
    """What stands between commas, up to a comment. Quotes are kept."""
    if "'" not in text and '"' not in text:
        return text.partition("%")[0].split(",")
    items, position = [], 0
    while True:
        found = _ITEM.match(text, position)
        assert found  # the second alternative matches anywhere
        items.append(found[1])
        if found[2] != ",":
            return items
        position = found.end()


def unquoted(item: str) -> str:
    item = item.strip()
    if item[:1] not in ("'", '"'):
        return item
    if len(item) < 2 or item[0] != item[-1]:
        raise InputError(f"the quote in {quoted(item)} is never closed")
    return _ESCAPE.sub(_unescaped, item[1:-1])


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if code[1:] else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)


def _declarations(lines: LineReader) -> tuple[str, list[Attribute]]:
    relation, attributes, uses = "", list[Attribute](), Counter[str]()
    for number, line in lines:
        line = line.strip()
        if not line or line.startswith("%"):
            continue
        if line[:5].lower() == "@data" and attributes:
            return relation, attributes
        if line[:9].lower() == "@relation":
            relation = line[9:]
            continue
        try:
            attribute = _attribute(line)
        except InputError as error:
            raise InputError(error.cause, lines.name, number) from error
        uses[attribute.name] += 1
        if uses[attribute.name] > 1:  # some Clus files repeat names
            attribute = attribute._replace(name=f"{attribute.name}#{uses[attribute.name]}")
        attributes.append(attribute)
        limits.COLUMNS.check(len(attributes), lines.name, number)
    raise InputError("there is no @data line", lines.name)


def _attribute(line: str) -> Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if not found:
        raise InputError(f"expected `@attribute NAME TYPE`, not {quoted(line)}")
    name, declaration = composed(unquoted(found[1])), found[2]
    if declaration.startswith("{") and "}" in declaration:
        items = split_items(declaration[1 : declaration.rindex("}")])
        return Attribute(name, "nominal", tuple(composed(unquoted(item)) for item in items))
    word, rest = (*declaration.partition("%")[0].split(None, 1), "", "")[:2]
    if word.lower() not in _KINDS:
        raise InputError(f"{quoted(name)} has the type {quoted(word)}, which cannot be read")
    values = tuple(filter(None, map(str.strip, composed(rest).split(","))))
    return Attribute(name, _KINDS[word.lower()], values)


def _declared_labels(
    relation: str, attributes: list[Attribute], options: ReadOptions, name: str
) -> Sequence[int]:
    positions = range(len(attributes))
    if any(attribute.kind == "hierarchical" for attribute in attributes):
        return []
    meka = re.search(r"[\s:]-C\s+(-?\d{1,9})", relation)
    # Weka's filters move attributes, and leave the count in the name as it was.
    if meka and "attribute.Re" not in relation:
        count = int(meka[1])
        if abs(count) > len(attributes):
            raise InputError(f"-C {count} asks for more labels than there are attributes", name)
        return positions[:count] if count >= 0 else positions[count:]
    is_class = attributes[-1].kind == "nominal" and any(
        a.true_position is None for a in attributes[-2:]
    )
    if is_class and not options.trained.roles:
        return positions[-1:]  # Weka's class attribute
    if options.labels_optional:
        return []
    raise InputError(
        "nothing says which attributes are labels: put Mulan's XML file beside this one, "
        "or name them, as in `labels='first..last'`",
        name,
    )


def _clus_hierarchy(items: Sequence[str], name: str) -> Hierarchy:
    paths = [item.split("/") for item in items]
    if paths and all(len(path) == 2 for path in paths) and any(p[0] == "root" for p in paths):
        edges = [(None if parent == "root" else parent, child) for parent, child in paths]
        return Hierarchy.from_edges(edges, name)
    return Hierarchy("/", tuple(items))


def _all_roles(
    attributes: list[Attribute], chosen: dict[int, str], as_classes: bool, source: str
) -> list[str]:
    roles: list[str] = []
    several = sum(given in (role.LABELS, role.INDICATOR) for given in chosen.values()) > 1
    for position, attribute in enumerate(attributes):
        given = chosen.get(position) or role.stated_role(attribute.name)
        named = role.role_by_name(attribute.name)
        is_boolean = attribute.true_position is not None
        # `class {0,1}` has two classes, and is not the indicator of one label.
        is_indicator = is_boolean and named != role.LABELS and not as_classes
        if given == role.LABELS and (
            is_indicator or (several and (is_boolean or attribute.kind == "numeric"))
        ):
            given = role.INDICATOR
        elif given is None and named in (role.ID, role.GROUP) and not is_boolean:
            # Among many numeric attributes, one called `id` or `group` counts that word.
            is_count = attribute.kind == "numeric" and (named != role.ID or len(attributes) > 200)
            is_second = named in (*roles, *chosen.values())
            given = None if is_count else role.IGNORED if is_second else named
        if given == role.NUMERIC and not is_boolean and attribute.kind != "numeric":
            raise InputError(f"the attribute {quoted(attribute.name)} is not numeric", source)
        defaults = {"string": role.TEXT, "date": role.IGNORED, "numeric": role.NUMERIC}
        default = role.NUMERIC if is_boolean else defaults.get(attribute.kind, role.CATEGORICAL)
        roles.append(given or default)
    return roles
