"""`suremed user`: the accounts that readers log in with."""

import argparse
import getpass
import sys

from suremed.domain.errors import InputError
from ui.cli.commands import Commands
from ui.cli.workspace import open_workspace


def register(commands: Commands) -> None:
    description = "A password is asked for at a terminal, and otherwise read from standard input."
    actions = commands.group("user", "manage accounts", description)
    for action in (
        actions.on_data("add", _add, "create an account"),
        actions.on_data("password", _password, "change a password"),
        actions.on_data("remove", _remove, "remove an account; its reports stay"),
    ):
        action.add_argument("name", metavar="NAME", help="shown as the reader on reports")
    actions.on_data("list", _list, "list the accounts")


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
