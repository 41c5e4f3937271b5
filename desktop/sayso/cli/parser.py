"""The command line's grammar."""

import argparse
from collections.abc import Sequence

from sayso.cli.evals import add_eval_options

_EXIT_CODES = "Exit codes: 0 done, 1 failed or refused, 2 bad usage, 3 waiting for a person, 4 limit or stop."


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="sayso",
        usage="sayso [FOLDER] [run options]\n       sayso --tour [--json]\n       sayso COMMAND ...",
        description="An assistant that changes nothing without your say-so. Alone, it opens the window.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", prog="sayso")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    run = command("run", "answer one message")
    run.add_argument("prompt", metavar="PROMPT")
    run.add_argument("--conversation", metavar="ID", help="add to this conversation")
    resume = command("resume", "continue where a run waited, failed or crashed")
    undo = command("undo", "undo the last run that has changes")
    undo.add_argument("--call", metavar="CALL", help="undo only this call")
    trace = command("trace", "show a conversation's steps")
    trace.add_argument("--export", metavar="FILE", help="as .html, .md or .json, with secrets masked")
    trace.add_argument("--json", action="store_true", help="as one JSON object")
    trace.add_argument(
        "--request", metavar="N", type=_positive, help="step N's request body, exactly as sent"
    )
    tools = _subcommands(command("tools", "work with connected tools"))
    search = tools.add_parser("search", help="for each line of stdin, print the 10 best tools as JSON")
    search.add_argument("--mcp-config", metavar="FILE")
    documents = _subcommands(command("docs", "index and search documents"))
    documents.add_parser("add", help="index files or folders").add_argument(
        "paths", metavar="PATH", nargs="+"
    )
    documents.add_parser("search", help="for each line of stdin, print the 10 best passages as JSON")
    documents.add_parser("list", help="the sources, and the files that cannot be read")
    documents.add_parser("remove", help="forget sources").add_argument("paths", metavar="PATH", nargs="+")
    evaluate = command("eval", "run saved cases on scratch copies")
    add_eval_options(evaluate)
    _add_run_options(evaluate)
    command("doctor", "check the set-up, and name each fix")
    command("backup", "save all settings and data as a zip file").add_argument("file", metavar="FILE")
    command("restore", "replace them with a backup, keeping the old ones").add_argument(
        "file", metavar="FILE"
    )
    _add_memory_actions(command("memory", "list and manage what Sayso remembers"))
    for each in (resume, undo, trace):
        each.add_argument("conversation", metavar="ID")
    for each in (run, resume):
        each.add_argument("--json", action="store_true", help="events on stdout and commands on stdin")
        _add_run_options(each)

    # An unset shell variable must not widen `--call ""` to the whole run, or start a new conversation.
    if "" in arguments:
        parser.error("an argument is empty")
    if arguments and arguments[0] in (*commands.choices, "-h", "--help"):
        if arguments[0] not in commands.choices:
            _add_run_options(parser)
        return parser.parse_args(arguments)
    window = argparse.ArgumentParser(prog="sayso", usage=parser.usage, allow_abbrev=False)
    window.set_defaults(command="window", conversation=None)
    window.add_argument("--tour", action="store_true")
    window.add_argument("--json", action="store_true")
    window.add_argument("folder", metavar="FOLDER", nargs="?")
    _add_run_options(window)
    return window.parse_args(arguments)


def _subcommands(parser: argparse.ArgumentParser) -> argparse._SubParsersAction[argparse.ArgumentParser]:
    return parser.add_subparsers(dest="action", required=True, metavar="ACTION")


def _add_memory_actions(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, summary, positionals in (
        ("list", "all of them, proposed ones too (the default)", ()),
        ("search", "the best matches", ("text",)),
        ("add", "keep a fact", ("text",)),
        ("keep", "keep a proposed or replaced one", ("id",)),
        ("edit", "reword one", ("id", "text")),
        ("delete", "delete one", ("id",)),
        ("clear", "delete them all", ()),
        ("export", "all of them as JSON", ()),
    ):
        action = actions.add_parser(name, help=summary)
        for positional in positionals:
            action.add_argument(positional, metavar=positional.upper())
    actions.choices["add"].add_argument("--workspace", metavar="DIR", help="only for this workspace")
    actions.choices["clear"].add_argument("--yes", action="store_true")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("run options")
    group.add_argument("--workspace", metavar="DIR", help="the folder that the run may touch")
    group.add_argument("--base-url", metavar="URL", help="the model's server; its key is SAYSO_API_KEY")
    group.add_argument(
        "--model", metavar="NAME", help='"local" or "local:FILE.gguf" runs one on this computer'
    )
    group.add_argument("--api", choices=("chat", "responses"))
    group.add_argument("--assistant", metavar="NAME", help='or "auto", to have one chosen')
    group.add_argument("--schema", metavar="FILE", help="a JSON Schema that the answer must meet")
    group.add_argument("--no-memory", action="store_true", help="neither use nor propose memories")
    group.add_argument("--max-steps", metavar="N", type=_positive)
    group.add_argument(
        "--context-tokens", metavar="N", type=_positive, help="the size of the model's context"
    )
    group.add_argument("--mcp-config", metavar="FILE", help='MCP servers, as {"mcpServers": {…}}')
    group.add_argument("--database", metavar="NAME=URL", action="append", default=[], help="a SQLAlchemy URL")


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:12]) <= 1_000_000_000):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 1,000,000,000")
    return int(text)
