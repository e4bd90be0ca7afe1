"""The server's links to the hospital: the DICOM port that studies come to, and the outbox."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ui.workflow.background import Chore
from ui.workflow.sending import Sending
from ui.workflow.workspace import Workspace


@contextmanager
def hospital_links(workspace: Workspace) -> Iterator[int | None]:
    """Receive and send in the background. Yields the DICOM port, if there is one."""
    settings, sending, port = workspace.settings, Sending(workspace), None
    with ExitStack() as stack:
        stack.callback(Chore("Queueing signed reports", sending.queue_signed).stop)
        for channel in sending.destinations:
            stack.callback(Chore(f"Sending to the {channel}", partial(sending.send_next, channel)).stop)
        if settings.dicom_port is not None and not settings.demo:
            from suremed.exchange.receiver import Receiver  # pynetdicom is slow to import
            from ui.workflow.receiving import Receiving

            receiving = Receiving(workspace)
            stack.callback(receiving.list_receipts, at_once=True)
            stack.callback(Chore("Listing DICOM receipts", receiving.list_receipts).stop)
            stack.callback(Chore("Fetching priors", receiving.complete_next).stop)
            address = settings.dicom_host, settings.dicom_port
            receiver = Receiver(address, settings.dicom_senders, receiving.store, receiving.turned_away)
            stack.callback(receiver.close)
            port = receiver.port
        yield port
