"""The named datasets that are downloaded on first use and checked by hash."""

import os
from pathlib import Path
from typing import NamedTuple

from tensorsweep.errors import InputError, MissingDataError


class Download(NamedTuple):
    url: str
    sha256: str
    credit: str


_TIMEOUT_SECONDS = 20  # of silence; without one, a node with no route out would hang
_HOST = "https://raw.githubusercontent.com"
_VIDEOS = (
    f"{_HOST}/praneethmurthy/low-rank-phase-retrieval/d4daafe908475d12af7949bcaf1ab89a3780324a"
)
_IMAGES = f"{_HOST}/INSPIRE-Lab-US/LSR-dictionary-learning/528185560b615c7c547761ff212038b5a7817543"
_MAPS = f"{_HOST}/INSPIRE-Lab-US/TPGD-tensor-regression/09af45362d0955d715251ab275b1914d7712e1f2"
_VIDEO_TERMS = (
    "from praneethmurthy/low-rank-phase-retrieval (MIT); the origin of the footage is unstated."
)
_IMAGE_TERMS = "from INSPIRE-Lab-US/LSR-dictionary-learning, which states no licence."

DOWNLOADS = {
    "mouse": Download(
        f"{_VIDEOS}/videos/Mouse.mp4",
        "bfcfb1fbaf4b63527aaa7474f2f677c6c394e7c9ba670fc0510ec1a7ff154fe7",
        f"Mouse video: {_VIDEO_TERMS}",
    ),
    "plane": Download(
        f"{_VIDEOS}/videos/sara.mp4",
        "64528a564c5ff0f1379c7f4e75f95ef7678d5260c2643f8f39979c9ee2643117",
        f"Plane video: {_VIDEO_TERMS}",
    ),
    "castle": Download(
        f"{_IMAGES}/Data/castle.png",
        "8f0f6217cd8276c5bbee46ebb875e02ba8f47ff70eda210cce7237b8444b7e8d",
        f"Castle: Berkeley segmentation set, {_IMAGE_TERMS}",
    ),
    "mushroom": Download(
        f"{_IMAGES}/Data/mushroom.png",
        "429be5f9ec937134edaedadbad9037d8ae378194f826532cfb02445152506e07",
        f"Mushroom: Berkeley segmentation set, {_IMAGE_TERMS}",
    ),
    "house": Download(
        f"{_IMAGES}/Data/house_color.tiff",
        "6cecbf11be31a64a8397463b24b32cc753a657a616a80b147c93e4579f4c734e",
        f"House: {_IMAGE_TERMS}",
    ),
    "sugar": Download(
        f"{_IMAGES}/PARAFAC/nway320exchange/sugar.mat",
        "8445792bb6fdd329990f3b0658cca3939686b604b3315a1b14c2af01a7a90436",
        "Sugar fluorescence: bundled with the N-way toolbox, with no separate licence.",
    ),
    "kki": Download(
        f"{_MAPS}/Real/test/data/KKI_test_data.mat",
        "4cda50549f6dd67260be029ac7bc3a4f5dca3cb44dc09b1497de656d9f7f4473",
        "fALFF maps of the KKI test site: the ADHD-200 Consortium, for non-commercial research. "
        "From INSPIRE-Lab-US/TPGD-tensor-regression.",
    ),
    "interferon": Download(
        f"{_HOST}/lockEF/MultiwayClassification/e2a2efec15c8273582df2da6857c57db6b90556d"
        "/data/IFNB_Data.rda",
        "cdae0ac39439fad26fde87abd1a2665bacc09243bc963e734c6a154ae7eccf2d",
        "Gene expression under interferon β: Baranzini et al., 2005. From the R package "
        "MultiwayClassification, under GPL-3.",
    ),
    "sensor_array": Download(
        f"{_HOST}/cran/catch/6bf45e82eaa2069c4e4dd077e24bc8403d4140be/data/csa.RData",
        "e0682e09bf7131b58adb250722e46043a9c59228c37c2176b855cad7c5b69f1b",
        "Colorimetric sensor array: Zhong and Suslick, 2015. From the R package catch (GPL-2).",
    ),
    "connectomes": Download(
        f"{_HOST}/cran/tensorregress/c132e41d07f9792bd03ac459763584496cf2001b/data/HCP.rda",
        "a8508ee6a2bc44abbcd3ec10f321a3e5b167eac2bfb2efa31d9a29128be36f66",
        "Structural connectomes: the Human Connectome Project, under its open access terms. From "
        "the R package tensorregress, under the GPL.",
    ),
}


def credit(name: str) -> str:
    """Where a dataset comes from, and its terms."""
    return DOWNLOADS[name].credit


def fetch(name: str) -> Path:
    """The dataset's file, in `$TENSORSWEEP_DATA` or else the user's cache folder.

    A file that is already there is checked but never replaced, and nothing is written beside it.
    """
    import pooch

    download = DOWNLOADS[name]
    folder = Path(os.environ.get("TENSORSWEEP_DATA") or pooch.os_cache("tensorsweep"))
    path = folder.expanduser().absolute() / download.url.rpartition("/")[2]
    if path.is_file():
        if pooch.file_hash(str(path)) != download.sha256:
            raise InputError(
                f"{path} is not the {name} dataset: its SHA-256 is not {download.sha256}. "
                f"Remove it, or replace it with {download.url}"
            )
        return path
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(download.url, download.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise MissingDataError(
            f"the {name} dataset could not be downloaded ({_cause(error)}). Save {download.url} "
            f"as {path}, or set TENSORSWEEP_DATA to a folder that holds {path.name}"
        ) from error
    return path


def _cause(error: Exception) -> str:
    from requests import HTTPError, RequestException

    if isinstance(error, HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, RequestException):
        return "no connection"
    if isinstance(error, OSError):
        return "the data folder cannot be written to"
    return "what arrived has the wrong hash"
