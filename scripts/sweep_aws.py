"""Finds, in botocore's models and their documentation, the reads that may give a short or wrong answer.

Each candidate is judged by an entry in `tools/aws/services/`, or settled by a general rule of the reader, or else is
listed in `sweep_aws_unjudged.txt`. The patterns cast a wide net, so a candidate is only a reason to read the page.
"""

import argparse
import functools
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.broker.aws.policy import judge
from auto_tool_agent.tools.aws.layout import (
    failure_lists,
    layouts_of,
    loader,
    noun_of,
    paginators,
    service_model,
    singular,
)
from auto_tool_agent.tools.aws.paging import paging_of
from auto_tool_agent.tools.aws.places import endpoint_entry
from auto_tool_agent.tools.aws.quirks import entries_of, holds_for

UNJUDGED = Path(__file__).with_name("sweep_aws_unjudged.txt")
ENTRY, RULE, HARMLESS, OPEN = VERDICTS = ("by an entry", "by a general rule", "harmless", "not yet judged")
WHOLE_SERVICE = "*"

_READ = re.compile(r"(Admin|Batch)?(Describe|Filter|Get|List|Lookup|Query|Scan|Search|Select|View)(?![a-z])")
_BY_DEFAULT = re.compile(
    r"by default|defaults? (is|to|value|behavior)|default:|if (you )?(omit|do not|don't|not |no |none|unspecified)"
    r"|(is|are)(n't| not) (specified|provided|set|included)|is omitted|unless you",
    re.I,
)
_LEAVES_OUT = re.compile(
    r"\bonly\b|exclud|hidden|(?<!it is )(?<!parameter is )n(ot|'t) (be )?(return|includ|list|show|display)", re.I
)
_WIDENS = re.compile(r"(include|show)(?!.*(delet|terminat))|(return|fetch|list|get)?all(?![a-z])|recursive", re.I)
_ALL_BY_DEFAULT = re.compile(rf"({_BY_DEFAULT.pattern}).*\ball\b|\ball\b.*default", re.I)
_OWNER = re.compile(r"(resource)?owner(s|ids)?|ownedby|include(public|shared)", re.I)
_STRANGER = re.compile(
    r"amazon|aws|(aws|amazon|service)_?(managed|owned)|managed|public|system(_defined)?|built_?in|third_?party", re.I
)
_PUBLIC = re.compile(
    r"\b(includes?|lists?|returns?|both)\b.{0,60}\b(public|(Services|AWS|Amazon)[ -](managed|owned))\b"
)
_ASSUMES = re.compile(
    r"default (cluster|event bus|workgroup|registry|group|namespace)|is assumed|implicitly|primary workgroup", re.I
)
_OMITS = re.compile(
    r"subset of the .{0,30}(fields|attributes)|not (returned|populated) (by|in|for) (the|this)"
    r"|(does not|doesn't) (return|include|populate) .{0,30}(tags|attribute|field|propert|detail)",
    re.I,
)
_UNFILLED = re.compile(r"(not|only|n't) (returned|populated|included|present)|(returned|populated|present) .{0,60}only")
_FILLED_BY_ANOTHER = re.compile(r"(only (returned|populated)|(returned|populated) only) .{0,30}\b(Get|Describe)[A-Z]")
_TOKEN = re.compile(r"(token|marker|cursor)$|^next[A-Z_]|^position$|^LastEvaluated|truncated|^(has)?more[A-Z]", re.I)
_NO_PAGE = re.compile(
    r"(client|request|access|session|lock|change|auth\w*|refresh|id|idempotency|delete)(token|marker)$", re.I
)
_ODD_TOKEN = re.compile(
    r"must (set|specify) .{0,30}(MaxResults|Limit).{0,40}(receive|token)|same token|never (null|empty)"
    r"|always (returns?|includes?|provided|present)|token is null if .{0,60}did not set",
    re.I,
)
_ONE_HOME = re.compile(
    r"(must|only|always).{0,90}(us-east-1|us-west-2|US East \(N|US West \(Oregon)|shadow trail|in all Regions\b"
    r"|across all (Amazon Web Services )?Regions"
)
_PAGE_PARAMETER = re.compile(r"token|marker|^max|limit|pagesize|sort|order|dryrun|locale|language", re.I)

Finding = tuple[str, bool]
"""What was seen, and whether a general rule of the reader settles it."""


@dataclass(frozen=True)
class Candidate:
    kind: str
    service: str
    operation: str
    evidence: str
    verdict: str

    def __str__(self) -> str:
        return f"{self.service} {self.operation} {self.kind}"


def hides(operation: Any) -> Iterator[Finding]:
    if not _gives_rows(operation):
        return
    for name, shape in _options(operation).items():
        if shape.type_name == "boolean" and _WIDENS.match(name):
            yield f"{name}: {_text(shape)}", False
        if "ALL" in map(str.upper, getattr(shape, "enum", ())) and not _sentences(shape, _ALL_BY_DEFAULT):
            yield f"{name} {shape.enum}: {_text(shape)}", False
        for label, part in {name: shape, **{f"{name}.{key}": one for key, one in _members(shape).items()}}.items():
            yield from ((f"{label}: {one}", False) for one in _sentences(part, _BY_DEFAULT, _LEAVES_OUT))
    yield from ((one, False) for one in _sentences(operation, _BY_DEFAULT, _LEAVES_OUT))


def strangers(operation: Any) -> Iterator[Finding]:
    if not _gives_rows(operation):
        return
    for name, shape in _options(operation).items():
        values = getattr(getattr(shape, "member", shape), "enum", ())
        if _OWNER.fullmatch(name) or any(map(_STRANGER.fullmatch, values)):
            yield f"{name} {list(values)}: {_text(shape)}", False
    yield from ((one, False) for one in _sentences(operation, _PUBLIC))


def parent(operation: Any) -> Iterator[Finding]:
    """A listing that assumes a parent, or whose one required parameter is a key of another listing's rows."""
    if not _gives_rows(operation):
        return
    for name, shape in _options(operation).items():
        yield from ((f"{name}: {one}", False) for one in _sentences(shape, _ASSUMES))
    yield from ((one, False) for one in _sentences(operation, re.compile("implicitly")))
    required = _required(operation)
    if len(required) == 1 and (operation.name.startswith("List") or paging_of(operation)):
        feeders = _feeders(operation.service_model).get(_stem(required[0]), [])
        yield from ((f"{required[0]} from {feeder}", False) for feeder in feeders)


def omits(operation: Any) -> Iterator[Finding]:
    if not _gives_rows(operation):
        return
    yield from ((one, False) for one in _sentences(operation, _OMITS))
    for name, shape in layouts_of(operation)[0].members.items():
        if operation.name in shape.documentation:
            yield from ((f"{name}: {one}", False) for one in _sentences(shape, _UNFILLED))
        elif _sentences(shape, _FILLED_BY_ANOTHER):
            yield f"{name}: {_text(shape)}", False


def tokens(operation: Any) -> Iterator[Finding]:
    """The reader's own rule is trusted only where it pairs the one token of the call with the one of the reply."""
    takes, gives = (_tokens_in(shape) for shape in (operation.input_shape, operation.output_shape))
    for part in (operation, *takes.values(), *gives.values()):
        yield from ((one, False) for one in _sentences(part, _ODD_TOKEN) if "token" in one.lower())
    if gives and _members(operation.input_shape) and operation.name not in paginators(_service(operation)):
        paging = paging_of(operation)
        is_paired = bool(paging) and all(
            path in paging.outputs or path.rpartition(".")[2] in takes or "truncated" in path.lower() for path in gives
        )
        if takes or any(name.rpartition(".")[2].lower().startswith("next") for name in gives):
            yield f"takes {list(takes)}, gives {list(gives)}", is_paired


def lists(operation: Any) -> Iterator[Finding]:
    """Settled if the reply is one row, or if all but one of its lists name failures, or if botocore pages them all."""
    names = [name for name, shape in _members(operation.output_shape).items() if shape.type_name == "list"]
    if len(names) > 1:
        layouts, failures = layouts_of(operation), failure_lists(operation)
        rows = [layout.path[0] for layout in layouts if layout.path]
        beside = [name for name in names if name not in rows + failures]
        is_paged = operation.name in paginators(_service(operation))
        is_settled = not rows or (not beside and (len(rows) == 1 or is_paged))
        yield f"rows {rows}, failures {failures}, beside {beside}", is_settled


def home(operation: Any) -> Iterator[Finding]:
    for part in (operation, *_members(operation.input_shape).values()):
        yield from ((one, False) for one in _sentences(part, _ONE_HOME))


def home_of_service(model: Any) -> Iterator[Finding]:
    """The reader knows a service for global only if botocore's table of endpoints says so."""
    partition, entry = endpoint_entry(model, "us-east-1")
    regions = sorted(entry.get("endpoints", {}).keys() & partition["regions"].keys())
    if entry and not entry.get("isRegionalized", regions):
        yield "global in the table of endpoints", True
    elif len(regions) == 1:
        yield f"served only in {regions[0]}", False
    elif not entry and "implicitGlobalRegion" in str(
        loader().load_service_model(model.service_name, "endpoint-rule-set-1")
    ):
        yield "its endpoint's rules name a global region", False
    else:
        yield from ((one, False) for one in _sentences(model, re.compile(rf"{_ONE_HOME.pattern}|is a global service")))


FINDERS: Sequence[Callable[[Any], Iterator[Finding]]] = (hides, strangers, parent, omits, tokens, lists, home)
KINDS = [finder.__name__ for finder in FINDERS]


def sweep(services: Sequence[str] = ()) -> list[Candidate]:
    """An entry that no pattern called for counts as a candidate too."""
    found = []
    for service in services or loader().list_available_services("service-2"):
        model = service_model(service)
        found += _judged("home", service, WHOLE_SERVICE, list(home_of_service(model)))
        for operation in _reads(model):
            own = [one for f in FINDERS for one in _judged(f.__name__, service, operation.name, list(f(operation)))]
            found += own if own and not judge(operation, {}).writes else []
    return found


def unjudged(candidates: Sequence[Candidate]) -> list[str]:
    return sorted(str(one) for one in candidates if one.verdict == OPEN)


def counts(candidates: Sequence[Candidate]) -> str:
    tally = Counter((one.kind, column) for one in candidates for column in ("found", one.verdict))
    columns = ("found", *VERDICTS)
    rows = [("kind", *columns), *((kind, *(tally[kind, column] for column in columns)) for kind in KINDS)]
    return "\n".join(f"{kind:10}" + "".join(f"{cell:>19}" for cell in cells) for kind, *cells in rows)


def _judged(kind: str, service: str, operation: str, findings: list[Finding]) -> list[Candidate]:
    entries = entries_of(service)
    is_named = any(operation in entry.get("operations", [WHOLE_SERVICE]) for entry in entries.get(kind, []))
    if not findings and not is_named:
        return []
    harmless = [entry for entry in entries.get("harmless", []) if entry["kind"] == kind]
    if is_named or any(holds_for(entry, operation) for entry in entries.get(kind, [])):
        verdict = ENTRY
    elif any(operation in entry.get("operations", [WHOLE_SERVICE]) for entry in harmless):
        verdict = HARMLESS
    else:
        verdict = RULE if all(is_settled for _, is_settled in findings) else OPEN
    return [Candidate(kind, service, operation, " | ".join(dict.fromkeys(seen for seen, _ in findings)), verdict)]


def _reads(model: Any) -> list[Any]:
    return [model.operation_model(name) for name in model.operation_names if _READ.match(name)]


@functools.cache
def _feeders(model: Any) -> dict[str, list[str]]:
    """The keys of the listings that need no parameter, by the stem of the parameter that each could feed."""
    feeders = defaultdict(list)
    for listing in _reads(model):
        if _gives_rows(listing) and not _required(listing):
            layout = layouts_of(listing)[0]
            nouns = {_stem(layout.key), _stem(singular(noun_of(listing.name)))}
            for key in (key for key, shape in layout.members.items() if shape.type_name == "string"):
                for noun in nouns if key.lower() in ("name", "id", "arn") else nouns & {_stem(key)}:
                    feeders[noun].append(f"{listing.name}.{key}")
    return {noun: keys for noun, keys in feeders.items() if noun}


def _stem(name: str) -> str:
    """Such as "cluster" for clusterArn, ClusterName and ClusterSummary."""
    return re.sub(r"(name|id|arn|identifier|url|summary|info|detail|description)+$", "", name.lower())


def _gives_rows(operation: Any) -> bool:
    return any(layout.is_list for layout in layouts_of(operation))


def _service(operation: Any) -> str:
    return str(operation.service_model.service_name)


def _members(shape: Any) -> dict[str, Any]:
    return getattr(shape, "members", {})


def _required(operation: Any) -> list[str]:
    return getattr(operation.input_shape, "required_members", [])


def _options(operation: Any) -> dict[str, Any]:
    members, required = _members(operation.input_shape), _required(operation)
    return {name: one for name, one in members.items() if name not in required and not _PAGE_PARAMETER.search(name)}


def _tokens_in(shape: Any) -> dict[str, Any]:
    """By path. Those of a reply that is wrapped in one structure count too."""
    members = _members(shape)
    if len(members) == 1:
        members = members | {f"{a}.{b}": one for a in members for b, one in _members(members[a]).items()}
    names = {path: path.rpartition(".")[2] for path in members}
    return {
        path: members[path]
        for path, name in names.items()
        if _TOKEN.search(name) and not _NO_PAGE.search(name) and members[path].type_name != "timestamp"
    }


def _text(part: Any) -> str:
    return " ".join(re.sub(r"<[^>]+>", "", part.documentation.replace("</p>", " ")).split())


def _sentences(part: Any, *patterns: re.Pattern[str]) -> list[str]:
    """Those of its documentation that match every pattern."""
    sentences = re.split(r"(?<!\bN\.)(?<=\.) ", _text(part))
    return [one for one in sentences if all(pattern.search(one) for pattern in patterns)]


def _check(found: set[str], listed: set[str]) -> None:
    faults = [f"Nobody has judged: {line}" for line in sorted(found - listed)]
    faults += [f"No longer unjudged: {line}" for line in sorted(listed - found)]
    if faults:
        sys.exit("\n".join([*faults, "Read them with `make sweep ARGS=SERVICE`, then run `make sweep ARGS=--write`."]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("services", nargs="*", help="sweep only these, and show their unjudged candidates")
    parser.add_argument("--write", action="store_true", help=f"rewrite {UNJUDGED.name}")
    parser.add_argument("--check", action="store_true", help=f"fail if {UNJUDGED.name} is out of date")
    args = parser.parse_args()
    if (args.write or args.check) and args.services:
        parser.error("--write and --check need the whole sweep. Name no service.")
    candidates = sweep(args.services)
    for one in candidates if args.services else ():
        if one.verdict == OPEN:
            print(f"{one}: {one.evidence}")
    if args.write:
        UNJUDGED.write_text("".join(f"{line}\n" for line in unjudged(candidates)), encoding="utf-8")
    print(counts(candidates))
    if args.check:
        _check(set(unjudged(candidates)), set(UNJUDGED.read_text(encoding="utf-8").splitlines()))


if __name__ == "__main__":
    main()
