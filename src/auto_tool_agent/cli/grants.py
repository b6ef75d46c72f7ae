"""`auto_tool_agent grants list|add|revoke`."""

import argparse
import re

from auto_tool_agent.cli.options import Parser, add_data_dir
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.grants import LastingGrant, LastingGrants, Right, check_allowed_host
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.output.escaping import terminal_safe


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent grants", description="A lasting grant holds whenever one request is asked.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="each grant with its number and its request")
    add = actions.add_parser("add", help="grant rights to a request; each --allow may be repeated").add_argument
    add("request", nargs="+", metavar="REQUEST", help="word for word")
    add("--allow-aws", action="append", default=[], metavar="SERVICE:OPERATION", help="such as s3:PutObject")
    add("--account", default="", metavar="ID", help="the AWS account in which --allow-aws holds")
    add("--allow-host", action="append", default=[], metavar="HOST[:PORT]", help="'*' allows reading from public hosts")
    add("--allow-package", action="append", default=[], metavar="NAME", help="a package that a tool may install")
    add("--allow-tool", action="append", default=[], metavar="NAME", help="an MCP tool or a plug-in")
    revoked = actions.add_parser("revoke", help="take grants back").add_mutually_exclusive_group(required=True)
    revoked.add_argument("numbers", nargs="*", type=int, default=[], metavar="NUMBER", help="as listed")
    revoked.add_argument("--all", action="store_true", help="every grant")
    for action in actions.choices.values():
        add_data_dir(action)
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    lasting = LastingGrants(find_data_dir(args.data_dir))
    match args.action:
        case "list":
            print("\n".join(map(_describe, lasting.all())) or "There are no lasting grants.")
        case "add":
            request = " ".join(args.request)
            if not request.strip():
                raise UsageError("The request is empty. Give the words that the grant is for.")
            for right in _rights(args):
                lasting.add(request, right)
            print("\n".join(map(_describe, lasting.for_request(request))))
        case "revoke":
            for grant in lasting.all() if args.all else _numbered(lasting.all(), args.numbers):
                lasting.revoke(grant)
                print(f"Revoked {_describe(grant)}")
    return 0


def _rights(args: argparse.Namespace) -> list[Right]:
    for host in args.allow_host:
        check_allowed_host(host)
    for operation in args.allow_aws:
        if not re.fullmatch(r"[a-z0-9-]+:[A-Z][A-Za-z0-9]*", operation):
            raise UsageError(f'--allow-aws cannot take "{operation}". Give SERVICE:OPERATION, such as s3:PutObject.')
    for name in args.allow_package:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
            raise UsageError(f'--allow-package cannot take "{name}". Give a name with no version, such as pyarrow.')
    for name in args.allow_tool:
        if not name.isidentifier():
            raise UsageError(f'--allow-tool cannot take "{name}". Give the name that a cell calls, such as add_note.')
    if args.allow_aws and not re.fullmatch(r"[0-9]{12}", args.account):
        raise UsageError("A lasting AWS grant holds in one account. Add --account with its twelve digits.")
    if args.account and not args.allow_aws:
        raise UsageError("--account limits only --allow-aws. Leave it out.")
    rights = [
        *(Right("aws", operation, args.account) for operation in args.allow_aws),
        *(Right("host", host) for host in args.allow_host),
        *(Right("package", name) for name in args.allow_package),
        *(Right("tool", name) for name in args.allow_tool),
    ]
    if not rights:
        raise UsageError("There is nothing to grant. Add --allow-aws, --allow-host, --allow-package or --allow-tool.")
    return rights


def _numbered(grants: list[LastingGrant], numbers: list[int]) -> list[LastingGrant]:
    if unknown := set(numbers) - {grant.number for grant in grants}:
        raise UsageError(f"There is no grant {min(unknown)}, so none was revoked. See: auto_tool_agent grants list")
    return [grant for grant in grants if grant.number in numbers]


def _describe(grant: LastingGrant) -> str:
    account = f" in {grant.right.account}" if grant.right.account else ""
    return terminal_safe(f'{grant.number}  {grant.created[:10]}  {grant.right}{account}, for "{grant.request}"')
