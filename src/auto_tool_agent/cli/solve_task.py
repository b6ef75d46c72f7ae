"""`auto_tool_agent solve task --task-file FILE --output FILE`."""

from auto_tool_agent.cli.eval import add_task_options
from auto_tool_agent.cli.options import Parser, above_zero, path


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent solve task", description="Solves one MBPP or SWE-bench task from a file.")
    add = parser.add_argument
    add("--task-file", type=path, required=True, metavar="FILE", help="the task, as JSON")
    add("-o", "--output", dest="solution", type=path, required=True, metavar="FILE", help="written on failure too")
    add("--repo", type=path, metavar="DIR", help="a SWE-bench task's checkout; the work is done in a copy")
    add("--files-dir", type=path, metavar="DIR", help="where made files go; default: outputs/RUN_ID")
    add("-v", "--verbose", action="store_true", help="show each reply and observation")
    add_task_options(parser)
    add = parser.add_argument_group("limits for the whole task; the defaults are for MBPP and SWE-bench").add_argument
    add("--max-steps", type=above_zero(int), metavar="N", help="default: 10 and 30")
    add("--max-input-tokens", type=above_zero(int), metavar="N", help="default: 6,000 and 300,000")
    add("--max-output-tokens", type=above_zero(int), metavar="N", help="default: 1,500 and 10,000")
    add("--deadline", type=above_zero(float), metavar="SECONDS", help="default: 120 and 900")
    parser.set_defaults(output=None, format="text")
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    from auto_tool_agent.evals.single_task import solve_and_write

    args.command_line = ["solve", "task", *arguments]
    return solve_and_write(args)
