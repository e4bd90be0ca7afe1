"""`suremed serve`."""

import argparse
from pathlib import Path

from ui.cli.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.on_data("serve", _serve, "run the review app and its HTTP API")
    parser.add_argument("--host", metavar="H", help="default: 127.0.0.1; any but loopback needs accounts")
    parser.add_argument("--port", metavar="N", type=int, help="default: 7860; 0 picks a free port")
    parser.add_argument("--dicom-port", metavar="N", type=int, help="receive studies by C-STORE, as SUREMED")
    parser.add_argument(
        "--dicom-host", metavar="H", help="default: 127.0.0.1; any other needs --dicom-sender"
    )
    parser.add_argument(
        "--dicom-sender",
        dest="dicom_senders",
        action="append",
        metavar="AET[@ADDRESS]",
        help="take studies only from this sender; repeat it for more",
    )
    parser.add_argument("--hl7-address", metavar="HOST:PORT", help="send each signed report there, by MLLP")
    parser.add_argument("--bundle", metavar="DIR", type=Path, help="the model bundle to draft with")
    parser.add_argument(
        "--drafter",
        dest="drafters",
        action="append",
        metavar="NAME",
        help="a drafter to offer, as for `suremed draft`; repeat it for more, the default first",
    )
    parser.add_argument(
        "--demo", action="store_true", default=None, help="no login, no PACS, and data that is thrown away"
    )
    parser.add_argument("--open", action="store_true", help="open the app in a browser")


def _serve(args: argparse.Namespace) -> None:
    from suremed.drafting.other import named_drafters
    from ui.settings import Settings
    from ui.web.run import serve

    settings = Settings.from_flags(args)
    named_drafters(settings.drafters)  # a wrong one is refused now, and not once the server is up
    serve(settings, open_browser=args.open)
