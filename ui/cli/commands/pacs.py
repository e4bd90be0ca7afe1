"""`suremed pacs search`, `retrieve` and `send`."""

import argparse
import dataclasses
import json

from suremed.domain.errors import InputError, SuremedError
from ui.cli.commands import Commands, tell
from ui.cli.workspace import day, one_line, open_workspace, positive


def register(commands: Commands) -> None:
    actions = commands.group(
        "pacs",
        "search a PACS, retrieve studies and send signed reports",
        "Uses DICOMweb. The login is SUREMED_PACS_USER and _PASSWORD, or SUREMED_PACS_TOKEN.",
    )

    search = actions.on_data("search", _search, "list matching studies, a page at a time")
    search.add_argument("--patient-id", default="", metavar="ID")
    search.add_argument("--name", default="", help="the start of the name, family name first")
    search.add_argument("--accession", default="", metavar="NUMBER")
    search.add_argument("--modality", default="", help="such as CR or DX")
    search.add_argument("--since", type=day, metavar="YYYY-MM-DD")
    search.add_argument("--until", type=day, metavar="YYYY-MM-DD")
    search.add_argument("--page", type=positive, default=1, metavar="N")
    search.add_argument("--json", action="store_true", help="print one JSON object a study")

    retrieve = actions.on_data("retrieve", _retrieve, "add a study and its priors to the worklist")
    retrieve.add_argument("study_uid", metavar="STUDY_UID")

    send = actions.on_data("send", _send, "send a signed report to the PACS as a DICOM SR, or to the RIS")
    send.add_argument("--hl7", action="store_true", help="send it to SUREMED_HL7_ADDRESS as HL7 instead")
    send.add_argument("study", type=positive, metavar="STUDY", help="its id, from `suremed worklist`")

    for action in (search, retrieve, send):
        action.add_argument("--pacs-url", metavar="URL", help="the DICOMweb root (default: SUREMED_PACS_URL)")


def _search(args: argparse.Namespace) -> None:
    from suremed.exchange.dicomweb import StudyQuery
    from ui.workflow.pacs import Pacs

    query = StudyQuery(args.patient_id, args.name, args.accession, args.since, args.until, args.modality)
    with open_workspace(args) as (workspace, reader):
        page = Pacs(workspace).search(reader, query, args.page)
    for study in page.studies:
        header = study.header
        if args.json:
            known = {key: str(value) for key, value in dataclasses.asdict(header).items() if value}
            print(json.dumps(known | {"modalities": study.modalities}))
        else:
            date = header.study_time.date() if header.study_time else "no date"
            cells = header.study_uid, date, header.patient_id, header.patient_name, header.description
            print(*map(one_line, (*cells, "/".join(study.modalities))), sep="\t")
    if page.cut_short:
        tell("There are too many matches to list them all: narrow the search.")
    if page.more:
        tell(f"There are more: add --page {page.page + 1}.")
    elif not page.studies:
        tell("No study matches.")


def _retrieve(args: argparse.Namespace) -> None:
    from ui.workflow.pacs import Pacs

    with open_workspace(args) as (workspace, reader):
        retrieval = Pacs(workspace).retrieve(reader, args.study_uid)
    for skipped in retrieval.summary.skipped:
        tell(f"Skipped {one_line(skipped)}")
    print(f"Study {retrieval.study_id}. {retrieval.summary.describe()} {retrieval.notice}".strip())
    if any(skipped.broken for skipped in retrieval.summary.skipped):
        raise InputError(args.study_uid, "some images could not be read. The others were imported")


def _send(args: argparse.Namespace) -> None:
    from ui.workflow.deliveries import Channel
    from ui.workflow.sending import Sending

    with open_workspace(args, create=False) as (workspace, reader):
        delivery = Sending(workspace).send(reader, args.study, Channel.RIS if args.hl7 else Channel.PACS)
    if not delivery.stored:
        raise SuremedError(f"Sending failed. {delivery.detail} Run the command again to retry.")
    print("The RIS accepted it." if args.hl7 else f"Stored as {delivery.instance_uid}")
