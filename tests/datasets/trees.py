"""Invented files in the publishers' layouts."""

import io
import tarfile


def openi_xml(uid, codes):
    majors = "".join(f"<major>{code}</major>" for code in codes)
    return (
        f'<eCitation><IUXRId id="{uid}"/><AbstractText Label="FINDINGS">The heart is enlarged.</AbstractText>'
        f'<MeSH>{majors}</MeSH><parentImage id="CXR{uid}_IM-0001"/></eCitation>'
    ).encode()


def write_archive(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path.read_bytes()
