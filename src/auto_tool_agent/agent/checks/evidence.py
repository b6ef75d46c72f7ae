"""The checks that hold an answer against the record of what its code read. Where that cannot tell, they are silent."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from auto_tool_agent.agent.checks.findings import Evidence, Finding
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.broker.flow import FOLDS, ITEM, Origin, letters
from auto_tool_agent.broker.record import Read, Record
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws.layout import noun_of

_CHOICES_SHOWN = 8
_NUMBERS = ("integer", "long", "float", "double")
_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    "string": ("a text", (str,)),
    "boolean": ("True or False", (int, float)),
    "timestamp": ("a date or a time", ()),
    "structure": ("a dict", ()),
    "list": ("a list", ()),
    **dict.fromkeys(_NUMBERS, ("a number", (int, float))),
}
"""For each of botocore's types, what to call it, and the constants that it can equal."""
_MISLISTED = {("ec2", "State"), ("ec2", "NetworkInterfaceType"), ("ec2", "PlatformValues"), ("acm", "KeyAlgorithm")}
"""Enums whose values AWS spells otherwise than its model does, as "available" for an endpoint's "Available"."""

# A version, a date, an address, an ARN, a resource's id, a size such as t3.micro, or an email address.
_IS_A_DATUM = re.compile(r"[a-z]*\d+(\.\w+)+(/\d+)?|\d{4}-\d\d-\d\d.*|arn:\S+|[a-z]+-[0-9a-f]{8,}|\S+@\S+\.\w+", re.I)
_NAMING = frozenset(stems("name arn id identifier url"))
_SWITCH = frozenset(stems("enabled"))
_OF_THE_FIRST = frozenset(stems("first primary root main partition hash latest newest oldest top"))
_OF_NAMES = frozenset(stems("name named called prefix suffix start begin end contain match like arn id"))


def findings_from(record: Record, evidence: Evidence, requests: Sequence[str], cassette: Cassette) -> Iterator[Finding]:
    """`requests` are all those of the conversation, since an earlier one may have given a value."""
    if evidence.cells and record.reads and not evidence.is_prose:
        case = _Case(record, evidence, Words.of("\n".join([evidence.intent.request, *requests])), cassette)
        yield from filter(None, (check(case) for check in _CHECKS))


@dataclass(frozen=True)
class _Case:
    record: Record
    evidence: Evidence
    words: Words
    cassette: Cassette

    @cached_property
    def of_aws(self) -> list[Read]:
        return [read for read in self.record.reads if read.operation]

    @cached_property
    def subject(self) -> set[str]:
        """The stems that only say what was listed, such as those of "ec2" and "Volumes"."""
        names = [f"{read.name.partition(':')[0]} {noun_of(read.operation.name)}" for read in self.of_aws]
        return set(stems(" ".join(names)))

    @cached_property
    def fields(self) -> dict[str, list[dict[str, Any]]]:
        """By `letters`, each field that any operation of these services has, as the model's JSON has its shape."""
        found: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for service in {read.operation.service_model for read in self.of_aws}:
            shapes = service._service_description["shapes"]  # botocore's own objects take 0.2 s for EC2
            for shape in shapes.values():
                for name, member in shape.get("members", {}).items():
                    found[letters(name)].append(shapes[member["shape"]] | {"name": name})
        return found

    @cached_property
    def is_narrowed(self) -> bool:
        """Whether AWS was asked for only some rows, so that it applied a condition of its own."""
        keywords = [node for node in self.record.flow.nodes if isinstance(node, ast.keyword)]
        inputs = {name for read in self.of_aws for name in getattr(read.operation.input_shape, "members", ())}
        inputs |= {name for read in self.of_aws for name in read.members}
        narrowing = {name for name in inputs if not re.search("^(max|limit|scope)|token|marker", name, re.I)}
        fixed = [one for one in keywords if not any(origin.source for origin in self.record.flow.of(one.value))]
        return any(one.arg is None or one.arg in narrowing for one in fixed)

    @cached_property
    def is_unconditional(self) -> bool:
        """Whether nothing chose among the rows, so that no constant can be a verdict on them."""
        choosing = (ast.If, ast.IfExp, ast.Match, ast.Try, ast.Compare, ast.BoolOp, ast.Sub, ast.BitAnd)
        flow = self.record.flow
        has_a_choice = any(isinstance(node, choosing) or getattr(node, "ifs", None) for node in flow.nodes)
        is_queried = any(query.deciding for read in self.record.reads for query in read.queries)
        return not (has_a_choice or flow.deciding or is_queried or self.is_narrowed)

    @cached_property
    def is_none_or_all(self) -> bool:
        """As an answer is whose condition comes out the same for every row."""
        items = self.evidence.items
        count = len(items) if self.evidence.answer.listed else items[0]
        return not count or any(count == read.rows for read in self.of_aws)

    def from_aws(self, node: ast.AST) -> list[tuple[Origin, Read]]:
        """What it holds, if that is surely a part of AWS's replies, or else a dict that stands in for a missing one."""
        origins = [one for one in self.record.flow.of(node) if one.kind != "dict"]
        found = [(one, read) for one in origins for read in self.of_aws if read.is_source_of(one)]
        is_sure = {one for one, _ in found if one.is_exact and not one.lists} == set(origins)
        return found if is_sure else []

    def is_a_name(self, field: str) -> bool:
        """Of the row itself: a volume's VolumeId, and not its KmsKeyId."""
        return set(stems(field)) <= self.subject | _NAMING

    def was_given(self, text: str) -> bool:
        """By the request, by what the model was shown, or by a reply."""
        return text.lower() in f"{self.words.text}\n{self.evidence.shown}".lower() or self.cassette.holds(text)


# A comparison that cannot hold


def _impossible(case: _Case) -> Finding | None:
    """A field's comparisons count together, so `x is True or x == "true"` passes.

    The wrong value is not named, since a small model would write it again.
    """
    reads = {read.name: read for read in case.record.reads}
    pooled: dict[tuple[str, str, str], tuple[Any, list[object]]] = {}
    for side, other in case.record.flow.comparisons():
        data = [one for one in side if one.kind != "constant" and (one.kind != "dict" or len(side) == 1)]
        defaults = [one.value for one in side if one.kind == "constant"]
        values = [one.value for one in other]
        if not values or any(one.kind != "constant" or one.lists for one in other) or {*values} & {*defaults, None, ""}:
            continue
        typed = [(one, read) for one in data for read in reads.values() if read.field_of(one)]
        shapes = [_type_of(one, read) for one, read in typed]
        if typed and all(one.is_exact and not one.lists for one in data) and shapes.count(shapes[0]) == len(shapes):
            origin, read = typed[0]
            fold = origin.path[-1] if origin.path[-1] in FOLDS else ""
            pooled.setdefault((read.name, read.field_of(origin), fold), (shapes[0], []))[1].extend(values)
    for (source, name, fold), (shape, values) in pooled.items():
        kind = getattr(shape, "type_name", shape)
        if kind in _TYPES and not any(isinstance(value, _TYPES[kind][1]) for value in values):
            text = f"It compares {name}, which is {_TYPES[kind][0]}, with a value of another type."
            return Finding("impossible", text, "Compare it with a value of its own type.", send_backs=2)
        choices = [getattr(one, fold[1:])() if fold else one for one in getattr(shape, "enum", ())]
        if choices and _is_ruled_out(values, choices) and _is_listed_truly(case, reads[source], name, shape, values):
            remedy = f"Compare it with {' or '.join(map(repr, choices[:_CHOICES_SHOWN]))}."
            return Finding("impossible", f"It compares {name} with a value that AWS never gives.", remedy, send_backs=2)
    return None


def _type_of(origin: Origin, read: Read) -> Any:
    """A shape, or for a table's column only the name of a type. None or "" if it is not known."""
    if not read.operation:
        return read.columns[origin.path[1]] if len(origin.path) == 2 and origin.path[0] == ITEM else None
    shape = read.shape_of(origin)
    is_of_tags = origin.path[-1] == ITEM and hasattr(shape, "members")  # as in `"Owner" in row["Tags"]`
    return None if is_of_tags or getattr(shape, "is_document_type", False) else shape


def _is_ruled_out(values: Sequence[object], choices: Sequence[str]) -> bool:
    """A spare value beside a real one does no harm, unless it is misspelt. A version may be newer than the model."""
    missed = {letters(choice) for choice in choices if choice not in values}
    spare = [str(value) for value in values if value not in choices]
    if any(letters(value) in missed for value in spare):
        return True
    return len(spare) == len(values) and not any(re.search(r"\d", value) for value in spare)


def _is_listed_truly(case: _Case, read: Read, name: str, shape: Any, values: Sequence[object]) -> bool:
    """Not if the field's documentation or today's replies have a value that the model leaves out."""
    if (read.operation.service_model.service_name, shape.name) in _MISLISTED:
        return False
    spare = [value for value in values if value not in shape.enum]
    key = name.rpartition(".")[2]
    return not any(
        f"<code>{value}</code>" in shape.documentation or case.cassette.holds(f'"{key}":"{value}"') for value in spare
    )


# A test for absence that comes out the same for every row


def _absent_key(case: _Case) -> Finding | None:
    """A row raises for a wrong key, but not under `in`, nor does the `{}` that `get` gives in its place.

    A spare key beside a real one does no harm. The key is not named, since a small model would write it again.
    """
    if not case.is_none_or_all:
        return None
    tried: dict[str, list[bool]] = defaultdict(list)
    for node in case.record.flow.nodes:
        match node:
            case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [holder]):
                tried[ast.unparse(holder)].append(_cannot_have(case, holder, key))
            case ast.Call(ast.Attribute(ast.Call() as holder, "get"), [ast.Constant(str(key)), *_]):
                is_a_row = all(one.kind == "rows" for one, _ in case.from_aws(holder))
                tried[ast.unparse(holder)].append(is_a_row and _cannot_have(case, holder, key))
    if not any(map(all, tried.values())):
        return None
    remedy = "Use a key that the rows have, or another operation."
    return Finding("absent key", "It looks for a key that this operation never gives.", remedy)


def _cannot_have(case: _Case, holder: ast.expr, key: str) -> bool:
    known = [read.keys_of(origin) for origin, read in case.from_aws(holder)]
    is_lacking = bool(known) and all(keys and letters(key) not in map(letters, keys) for keys in known)
    return is_lacking and not case.record.flow.given_to_key(key) and not case.cassette.holds(f'"{key}"')


def _never_none(case: _Case) -> Finding | None:
    """A row gives an empty list or dict for one that it lacks. Before another use of the field, the test is idle."""
    nodes = case.record.flow.nodes
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    for node in nodes if case.is_none_or_all else ():
        match node:
            case ast.Compare(ast.Subscript(slice=ast.Constant(str(key))) as field, _, [ast.Constant(None)]):
                shapes = [one.kind == "rows" and read.shape_of(one) for one, read in case.from_aws(field)]
                kinds = {getattr(shape, "type_name", "") for shape in shapes}
                if kinds and kinds <= {"structure", "list", "map"} and texts.count(key) == 1:
                    text = f"It compares {key} with None, but a row that lacks it gives an empty one."
                    return Finding("never none", text, "Test it with `if` or `not` alone.", doubts_the_source=False)
    return None


# A list of which only the first item counts


def _first_of_several(case: _Case) -> Finding | None:
    """It takes a reply in which that list has more, and code that reads the list in no other way."""
    nodes = case.record.flow.nodes
    compared = {id(part) for node in nodes if isinstance(node, ast.Compare) for part in ast.walk(node)}
    firsts, otherwise = set(), set()
    for node in nodes:
        match node:
            case ast.Subscript(ast.Subscript(slice=ast.Constant(str(key))), ast.Constant(0)):
                firsts |= {key} if id(node) in compared else set()
            case ast.Subscript(value=ast.Subscript(slice=ast.Constant(str(key)))):
                otherwise.add(key)
            case ast.For(iter=source) | ast.comprehension(iter=source) | ast.Call(ast.Name("len"), [source]):
                otherwise |= {str(part.value) for part in ast.walk(source) if isinstance(part, ast.Constant)}
    if not (keys := firsts - otherwise) or _OF_THE_FIRST & case.words.telling:
        return None
    for _, reply in case.cassette.replies_to("aws"):
        if name := next(_with_several(reply, keys), None):
            text = f"It tests only the first of the {name}, and some rows have several."
            return Finding("first item", text, f"Loop over all of the {name}.", doubts_the_source=False)
    return None


def _with_several(value: Any, keys: Collection[str]) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if key in keys and isinstance(item, list) and len(item) > 1:
            yield str(key)
        yield from _with_several(item, keys)


# A value that came from nowhere


def _invented(case: _Case) -> Finding | None:
    """A label is the code's own to give. A value for a field that the request asks about is not."""
    if case.evidence.intent.wants_words:
        return None
    reported = _only_reported(case.record.flow.nodes)
    for column, value in dict.fromkeys(_cells_of(case.evidence.items)):
        if str(value) in reported and _stands_for_data(case, column, value):
            remedy = "Read it from the data, with another call if these rows lack it. If none has it, give_up."
            return Finding("invented", f"The value of {column!r} was written in the code, and not read.", remedy)
    return None


def _cells_of(items: Iterable[Any]) -> Iterator[tuple[str, object]]:
    """Of rows, also where a report holds them under a heading."""
    for item in items:
        for column, value in item.items() if isinstance(item, dict) else ():
            if isinstance(value, dict | list):
                yield from _cells_of(value if isinstance(value, list) else [value])
            elif value is not None and (value or isinstance(value, bool)):
                yield column, value


def _only_reported(nodes: Sequence[ast.AST]) -> set[str]:
    """The constants that the code neither tests, computes with, nor passes to a call, even by way of a variable."""
    working: list[ast.AST] = []
    for node in nodes:
        match node:
            case ast.Compare() | ast.BinOp() | ast.MatchValue():
                working += ast.walk(node)
            case ast.Call(function, arguments, keywords):
                name = getattr(function, "id", getattr(function, "attr", ""))
                if name not in ("final_answer", "append", "extend", "update", "dict", "get", "print"):
                    given = [*arguments, *(keyword.value for keyword in keywords)]
                    working += [part for one in given for part in ast.walk(one) if not _is_a_loop(one)]
    names = {node.id for node in working if isinstance(node, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") in names:
            working += getattr(node.value, "elts", [node.value])

    def constants(among: Iterable[ast.AST]) -> set[str]:
        return {str(node.value) for node in among if isinstance(node, ast.Constant)}

    return constants(nodes) - constants(working)


def _is_a_loop(node: ast.AST) -> bool:
    return isinstance(node, ast.ListComp | ast.GeneratorExp)


def _stands_for_data(case: _Case, column: str, value: object) -> bool:
    given = case.record.flow.given_to_key(column)
    if not any(one.kind == "constant" and str(one.value) == str(value) for one in given):
        return False
    own = set(stems(column)) - case.subject
    is_asked = bool(own) and own <= case.words.telling
    shapes = [*case.fields.get(letters(column), []), *case.fields.get(letters(_without(column, case.subject)), [])]
    is_a_field = bool(shapes) or any(letters(column) in map(letters, read.columns) for read in case.record.reads)
    is_fixed = case.is_unconditional and len(given) == 1
    if isinstance(value, bool):
        return is_asked and is_fixed and any(shape["type"] == "boolean" for shape in shapes)
    if isinstance(value, int | Decimal):
        return is_asked and is_fixed and not re.search(rf"\b{value}\b", case.words.text)
    if _IS_A_DATUM.fullmatch(text := str(value)):
        # Under a condition it may repeat what the condition found, which only the replies can refute.
        can_be_refuted = len(case.of_aws) == len(case.record.reads)
        is_per_row = case.evidence.answer.listed and any(column in row for row in case.evidence.items[:1] if row)
        is_suspect = (
            (is_asked or (is_a_field and is_per_row)) if is_fixed else is_asked and is_a_field and can_be_refuted
        )
        return is_suspect and not case.was_given(text)
    is_a_choice = any(letters(text) in map(letters, shape.get("enum", ())) for shape in shapes)
    is_a_label = set(stems(text)) & (case.subject | case.words.telling)
    return is_asked and is_fixed and is_a_choice and not is_a_label and not case.was_given(text)


def _without(column: str, subject: set[str]) -> str:
    """Such as "version" for cluster_version, where clusters were listed."""
    return "".join(word for word in re.split(r"[\W_]+", column) if not subject >= set(stems(word)))


# A question that was never put to the data


def _guessed_name(case: _Case) -> Finding | None:
    """A request may well be about names, so it takes one that neither a row nor the request has."""
    if len(case.record.reads) != 1 or not _goes_by_names(case) or _OF_NAMES & set(case.words.ordered):
        return None
    (read,), flow = case.record.reads, case.record.flow
    if getattr(read.operation.input_shape, "required_members", ()):  # such as the policies attached to a user
        return None
    parts = [part for condition in flow.conditions for part in ast.walk(condition)]
    keys = {key for origin in flow.used for key in origin.keys}
    texts = {one.value for part in parts for one in flow.of(part) if isinstance(one.value, str)} - keys
    # AWS's own conventions, such as /aws/lambda/, are known without being given.
    if not texts or any(re.search("aws|amazon", text, re.I) or case.was_given(text) for text in texts):
        return None
    of_the_api = {stem for shapes in case.fields.values() for stem in stems(shapes[0]["name"])}
    asked = {stem for text in texts for stem in stems(text)} & case.words.telling - case.subject
    # "The log buckets" may well be those with "-logs" in their names.
    kinds = {first for first, second in pairwise(case.words.ordered) if second in case.subject}
    briefed = set(stems(" ".join(_passed_over(case))))
    if asked & briefed or (asked <= of_the_api - kinds if asked else briefed):
        text = f"It decides by {case.record.deciding(read)[0]} alone, with a text that no row has."
        remedy = "A name does not tell. Read the field that is asked about, with a call for each row if need be."
        return Finding("unread field", f"{text} What the request asks about was never read.", remedy)
    return None


def _unread_field(case: _Case) -> Finding | None:
    """Most facts can be told from several fields, so any field but a name may be the right one."""
    if not _goes_by_names(case) or case.is_narrowed or case.evidence.intent.wants_words:
        return None
    record = case.record
    if record.flow.conditions and _OF_NAMES & set(case.words.ordered):
        return None
    members = {name: shape for read in case.of_aws for name, shape in read.members.items()}
    answered = {column for row in case.evidence.items if isinstance(row, dict) for column in row}
    used = {part for read in case.of_aws for name in record.used(read) for part in name.split(".")}
    used |= {name for name in members if name in answered or re.search(rf"\b{name}\b", "\n".join(record.code))}
    if (
        any(record.flow.handed_on(record.flow.nodes))
        or not used
        or not all(map(case.is_a_name, used - {"Account", "Region"}))
    ):
        return None
    flags = [name for name, shape in members.items() if shape.type_name == "boolean"]
    flags += [name for name in _passed_over(case) if re.search("^[Ii]s[A-Z]|.Enabled$", name)]
    for name in [*members, *_passed_over(case)]:
        if not case.is_a_name(name) and _is_asked_about(case, name, name in flags):
            remedy = "Read it, and answer from it."
            return Finding("unread field", f"The request asks about {name}, and the code never read it.", remedy)
    return None


def _goes_by_names(case: _Case) -> bool:
    """Whether it is sure that the code tested nothing of the rows but their names."""
    record, flow = case.record, case.record.flow
    if len(case.of_aws) != len(record.reads):
        return False
    fields = [[read.field_of(one) for read in case.of_aws if read.field_of(one)] for one in flow.deciding]
    return all(names and all(map(case.is_a_name, names)) for names in fields)


def _passed_over(case: _Case) -> list[str]:
    """The briefing may have guessed wrong. It counts only where the code read its first source, and stopped there."""
    first, *others = case.evidence.briefing.sources or [None]
    if not first or [read.name for read in case.record.reads] != [first.operation]:
        return []
    service = first.operation.partition(":")[0]
    return [name for one in others if one and one.operation.startswith(f"{service}:") for name in one.fields]


def _is_asked_about(case: _Case, name: str, is_a_flag: bool) -> bool:
    """One word, such as "state" or "platform", may be there by chance. Two in a row are not, nor is a flag's name."""
    telling = case.words.telling - case.subject
    own = [stem for stem in stems(name) if stem in Words.of(name).telling - case.subject]
    if is_a_flag and own and set(own) - _SWITCH <= telling and set(own) != _SWITCH:
        return True
    return not set(pairwise(own)).isdisjoint(pairwise(stem for stem in case.words.ordered if stem in telling))


# An answer of none that rests on an empty listing


def _empty_source(case: _Case) -> Finding | None:
    """A small model uses every listing that it is shown, and a join with a needless, empty one finds nothing."""
    if len(case.of_aws) < 2 or case.evidence.items:
        return None
    for read in case.of_aws:
        is_asked_about = set(stems(noun_of(read.operation.name))) <= case.words.telling
        is_a_listing = not getattr(read.operation.input_shape, "required_members", ())
        if read.rows == 0 and is_a_listing and not is_asked_about:
            text = (
                f"It found nothing, and rests on {read.name}, which is empty and which the request does not ask about."
            )
            return Finding("empty source", text, "Use another operation.", is_a_doubt=True)
    return None


_CHECKS = [
    _impossible,
    _absent_key,
    _never_none,
    _first_of_several,
    _invented,
    _guessed_name,
    _unread_field,
    _empty_source,
]
