"""`suremed user`: the accounts that readers log in with."""

import argparse
import getpass
import sys

from suremed.domain.errors import InputError
from ui.cli.commands import Commands
from ui.cli.workspace import add_data_dir, open_workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "user",
        help="manage accounts",
        description="A password is asked for at a terminal, and otherwise read from standard input.",
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, summary, run in (
        ("add", "create an account", _add),
        ("password", "change a password", _password),
        ("remove", "remove an account; its reports stay", _remove),
        ("list", "list the accounts", _list),
    ):
        action = actions.add_parser(name, help=summary)
        if run is not _list:
            action.add_argument("name", metavar="NAME", help="shown as the reader on reports")
        add_data_dir(action)
        action.set_defaults(run=run)


def _ask_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password, again = getpass.getpass("Password: "), getpass.getpass("Again: ")
    except EOFError:
        raise InputError("password", "none was given") from None
    if password != again:
        raise InputError("password", "the two entries differ")
    return password


def _add(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        workspace.accounts.add(args.name, _ask_password())
        workspace.audit.record(reader, "add user", detail=args.name)
    print(f"Added {args.name}.")


def _password(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        workspace.accounts.set_password(args.name, _ask_password())
        workspace.audit.record(reader, "change password", detail=args.name)
    print(f"Changed the password of {args.name}.")


def _remove(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, reader):
        workspace.accounts.remove(args.name)
        workspace.audit.record(reader, "remove user", detail=args.name)
    print(f"Removed {args.name}.")


def _list(args: argparse.Namespace) -> None:
    with open_workspace(args) as (workspace, _):
        for name in workspace.accounts.names():
            print(name)
