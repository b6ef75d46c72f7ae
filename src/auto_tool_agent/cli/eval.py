"""`auto_tool_agent eval FILE`."""

from auto_tool_agent.cli.options import Parser, above_zero, add_data_dir, path
from auto_tool_agent.core import FORMATS, JAILS

_COUNT, _AMOUNT = above_zero(int), above_zero(float)


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent eval", description="Measures a solver on tests that it has not seen.")
    add = parser.add_argument
    add("file", type=path, metavar="FILE", help="MBPP or HumanEval, as .jsonl, .json or .jsonl.gz")
    add("--limit", type=_COUNT, metavar="N", help="only the first N tasks")
    add("--parallel", type=_COUNT, metavar="N", help="tasks at once; default: 4, 1 if embedded, all on a cluster")
    add("--resume", action="store_true", help="go on with the latest eval of these tasks, solver, model and limits")
    add("--cluster", metavar="ADDRESS", help="run the tasks on this Dask scheduler's workers")
    add("-f", "--format", choices=FORMATS, help="default: by -o's ending, else markdown")
    add("-o", "--output", type=path, metavar="FILE", help="where the table of results goes; default: stdout")
    add_task_options(parser)
    add = parser.add_argument_group("the solver, and its limits for each task").add_argument
    add("--solver", choices=["single", "fast", "evolve"], default="single", help="what to measure; default: single")
    add("--candidates", type=_COUNT, metavar="N", help="for fast and evolve; default: 3")
    add("--generations", type=_COUNT, metavar="N", help="for evolve; default: 5")
    add("--agent-steps", type=_COUNT, metavar="N", help="replies of each agent; default: 10")
    add("--token-budget", type=int, metavar="N", help="tokens read and written; default: 2,000,000")
    add("--deadline", type=float, metavar="SECONDS", help="time by the clock; default: 3,600")
    return parser


def add_task_options(parser: Parser) -> None:
    """Those that `solve task` has too."""
    add_data_dir(parser)
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help='default: as set up, or by key; "local" is the embedded one')
    add("--max-tokens", type=int, metavar="N", help="for one reply")
    add("--max-cost", type=float, metavar="USD", help="for one task; default: 5")
    add("--eval-timeout", type=_AMOUNT, default=20, metavar="SECONDS", help="for a solution's tests; default: 20")
    add("--timeout", type=float, metavar="SECONDS", help="for a cell; default: 30")
    add("--memory", type=int, metavar="MB", help="for a cell and all that it starts; default: 512")
    add("--jail", choices=JAILS, help="how code is confined; default: auto")
    add("--report", type=path, metavar="FILE", help="write JSON about the run, on failure too")
    add("-q", "--quiet", action="store_true", help="show only warnings and errors")
    parser.set_defaults(strict=False, verbose=False)


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    from auto_tool_agent.cli.running import reporting_mistakes, run_and_deliver
    from auto_tool_agent.evals.attempt import SolverChoice
    from auto_tool_agent.evals.batch import SOLVER_LIMITS, EvalPlan, evaluate
    from auto_tool_agent.solvers.problem import SolverConfig

    with reporting_mistakes(args.report):
        config = SolverConfig(**{name: getattr(args, name) for name in SOLVER_LIMITS if getattr(args, name)})
    solver_choice = SolverChoice(args.solver, config, args.eval_timeout)
    plan = EvalPlan(args.file, solver_choice, args.limit, args.parallel, args.resume, args.cluster)

    args.command_line = ["eval", *arguments]
    request = f"eval {args.file.name} --solver {args.solver}".encode(errors="replace").decode()
    return run_and_deliver(args, lambda: request, lambda run: evaluate(run, plan))
