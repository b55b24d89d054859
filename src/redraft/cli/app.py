"""The table of subcommands."""

from cyclopts import App, Parameter


def _version() -> str:
    from importlib.metadata import version

    return version("redraft")


app = App(
    name="redraft",
    help="Make a model's output pass your checks, and learn whether that was worth the cost.",
    version=_version,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=(), show_default=False, json_list=False),
)

# By name, so that a command imports only what it needs.
_COMMANDS = (
    "run:run",
    "check:check",
    "runs:runs",
    "show:show",
    "resume:resume",
    "runs:delete",
)
for place, command in enumerate(_COMMANDS):
    app.command(f"redraft.cli.{command}", name=command.partition(":")[2], sort_key=place)
