"""Files of real formats, written and read by their own libraries, on every backend."""

import csv
import io
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet

import tffs

LIBRARY = Path(sysconfig.get_path("stdlib"))
MODULES = {path.name: path.read_bytes() for path in sorted(LIBRARY.glob("[a-e]*.py"))}


def test_a_tar_gz(root):
    with (
        tffs.open(f"{root}/lib.tar.gz", "wb") as file,
        tarfile.open(fileobj=file, mode="w:gz") as tar,
    ):
        for name in MODULES:
            tar.add(LIBRARY / name, name)
    with tffs.open(f"{root}/lib.tar.gz", "rb") as file, tarfile.open(fileobj=file) as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == MODULES


def test_a_zip(root):
    with tffs.open(f"{root}/lib.zip", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in MODULES.items():
            archive.writestr(name, data)
    with tffs.open(f"{root}/lib.zip", "rb") as file, zipfile.ZipFile(file) as archive:
        assert {name: archive.read(name) for name in reversed(archive.namelist())} == MODULES


def test_parquet(root):
    table = pyarrow.table({"name": list(MODULES), "source": list(MODULES.values())})
    with tffs.open(f"{root}/t.parquet", "wb") as file:
        pyarrow.parquet.write_table(table, file, row_group_size=5)
    with tffs.open(f"{root}/t.parquet", "rb") as file:
        assert pyarrow.parquet.read_table(file, columns=["source"]) == table.select(["source"])


def test_a_csv_as_a_spreadsheet_saves_it(root):
    rows = [["name", "note"], ["Zoë", 'two\r\nlines, "quoted"'], ["李", ""]]
    saved = io.StringIO()
    csv.writer(saved).writerows(rows)
    tffs.write_bytes(f"{root}/t.csv", saved.getvalue().encode("utf-8-sig"))
    with tffs.open(f"{root}/t.csv", newline="") as file:
        assert list(csv.reader(file)) == rows


def test_local_work_loads_neither_boto3_nor_fsspec():
    script = (
        "import sys, tffs; tffs.write_text('mem://f', 'x'); tffs.listdir('.');"
        "print({'boto3', 'botocore', 'fsspec', 'pycurl', 'rich', 'click'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
