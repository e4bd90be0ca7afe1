"""Two-view studies sent by C-STORE to a real server, which is killed in the middle.

    python -m benchmarks.receiving [--studies 200] [--side 1024] [--senders 4]

After the kill, and before anything is sent again, every acknowledged image must be in the data folder with
its own pixels. Then the server restarts, the senders send what was not acknowledged, and all must be there
once. Exits 1 otherwise.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pynetdicom import AE

from storage.images import decode_pixels
from suremed.domain.case import pixel_digest
from suremed.imaging.read import parse_radiograph
from tests.exchange.servers import free_port
from tests.fakes import open_workspace
from tests.imaging.files import dataset, encode, phantom
from tests.ui.web.servers import ProcessServer
from ui.workflow.access import Reader

_CLERK = Reader("Clerk")


def image(number: int, side: int) -> Dataset:
    """Images 2n and 2n + 1 are study n. Noise makes each one's pixels its own."""
    noise = np.random.default_rng(number).integers(0, 32, (side, side), np.uint16)
    study = number // 2
    names = {"PatientID": f"B{study}", "StudyInstanceUID": f"1.9.{study}"}
    return dataset(phantom(side, side) + noise, ViewPosition=("PA", "LL")[number % 2], **names)


def send(numbers: list[int], side: int, port: int, acknowledged: set[int]) -> None:
    """Until all are sent, or the server goes."""
    sender = AE("BENCHMARK")
    sender.add_requested_context(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)
    association = sender.associate("127.0.0.1", port, ae_title="SUREMED")
    for number in numbers:
        each = image(number, side)
        if not association.is_established or association.send_c_store(each).get("Status") != 0:
            return
        acknowledged.add(number)
    association.release()


def stored(folder: Path, studies: int) -> list[tuple[int, str]]:
    """Each stored image's study, and the digest of the pixels that its file holds."""
    found = []
    with open_workspace(folder) as workspace:
        for study in range(studies):
            if study_id := workspace.worklist.find(_CLERK, f"1.9.{study}"):
                for index in range(len(workspace.reading.get(_CLERK, study_id).images)):
                    pixels = workspace.reading.pixels(_CLERK, study_id, index)
                    found.append(
                        (study, pixel_digest(decode_pixels(pixels.gzipped, pixels.rows, pixels.columns)))
                    )
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--side", type=int, default=1024, help="pixels")
    parser.add_argument("--senders", type=int, default=4)
    args = parser.parse_args()
    numbers, port, acknowledged, seconds = range(2 * args.studies), free_port(), set[int](), 0.0
    wanted = [(n // 2, parse_radiograph(encode(image(n, args.side)), "").digest) for n in numbers]
    with tempfile.TemporaryDirectory() as name:
        server = ProcessServer(Path(name, "data"), {"dicom_port": port})
        for kill_after in (len(numbers) // 2, len(numbers)):
            server.start()
            server.wait_for_line("The models are ready")
            left, started = [n for n in numbers if n not in acknowledged], time.monotonic()
            with ThreadPoolExecutor(args.senders) as pool:
                shares = (left[first :: args.senders] for first in range(args.senders))
                jobs = [pool.submit(send, share, args.side, port, acknowledged) for share in shares]
                while len(acknowledged) < kill_after and not all(job.done() for job in jobs):
                    time.sleep(0.001)
                server.process.kill()
                server.process.wait()
            seconds += time.monotonic() - started
            found = stored(Path(name), args.studies)
            lost = sum(wanted[number] not in found for number in acknowledged)
            print(f"kill -9 with {len(acknowledged)} images acknowledged: {len(found)} stored, {lost} lost")
            if lost:
                return 1
    print(f"{len(numbers) / seconds:.1f} images of {args.side} x {args.side} a second, while drafting")
    return int(sorted(found) != sorted(wanted))


if __name__ == "__main__":
    sys.exit(main())
