"""A few real recordings, unpacked from the data folder and imported with the shipped rigs."""

import re
import tarfile
from pathlib import Path

from vedette_core.resources import CONFIG
from vedette_tools.importing.convert import LABELS, import_recordings


def unpack(archives, folder, pattern=""):
    """Extract the CSV files whose names in the archives match a regular expression."""
    for archive in archives:
        with tarfile.open(archive, "r|xz") as members:
            for member in members:
                if member.name.endswith(".csv") and re.search(pattern, member.name):
                    target = folder / member.name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(members.extractfile(member).read())
    return folder


def unpack_borealtc(data_dir, folder, runs=r"\d+"):
    unpack([data_dir / "borealtc.tar.xz"], folder, rf"_({runs})\.csv")
    return next(folder.rglob("SNOW")).parent


def import_borealtc(data_dir, folder, runs="00|02|03") -> tuple[Path, Path]:
    """The rig and the labels. By default each terrain has one run in each split."""
    return _imported("borealtc", unpack_borealtc(data_dir, folder / "csv", runs), folder)


def import_mex(data_dir, folder, people="01|19|23", exercises=r"\d+") -> tuple[Path, Path]:
    """The rig and the labels. By default each split has one person. Unpacking takes about 10 s."""
    pattern = rf"/({people})/({exercises})_"
    return _imported(
        "mex", unpack((data_dir / "mex").glob("*.xz"), folder / "csv", pattern), folder
    )


def _imported(name, csv_folder, folder):
    import_recordings(CONFIG / f"{name}.import.yaml", csv_folder, folder / "bags")
    return CONFIG / f"{name}.yaml", folder / "bags" / LABELS
