"""Files from a server, taken up again where they broke off."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry
from rich.filesize import decimal

from colonview.domain.errors import ColonviewError
from colonview.domain.records import from_json

PAUSE = 2.0
"""Seconds before the first new try. Each later one waits twice as long."""
_TRIES = 5
_SILENCE = 60
_CHUNK = 1 << 16
_PAGE, _MOST_PAGES = 100, 1000


@dataclass(frozen=True)
class RemoteFile:
    """As figshare lists one."""

    name: str
    download_url: str
    size: int = 0
    computed_md5: str = ""
    supplied_md5: str = ""

    @property
    def md5(self) -> str:
        return (self.computed_md5 or self.supplied_md5).lower()


def figshare_files(server: str, article: int) -> list[RemoteFile]:
    files, url = dict[str, RemoteFile](), f"{server}/articles/{article}/files"
    for page in range(1, _MOST_PAGES):
        try:
            with _get(f"{url}?page={page}&page_size={_PAGE}", {}) as response:
                response.raise_for_status()
                found = from_json(list[RemoteFile], response.json())
        except (requests.JSONDecodeError, ColonviewError) as error:
            raise ColonviewError(f"{url} is not figshare's list of files.") from error
        except requests.RequestException as error:
            raise ColonviewError(
                f"Article {article} cannot be listed: {_cause(error, url)}."
            ) from error
        if not (new := {each.name: each for each in found if each.name not in files}):
            break
        files |= new
    return list(files.values())


def download(file: RemoteFile, target: Path, advance: Callable[[int], None]) -> Path:
    """It has that name only once it is whole. `advance` is told how many bytes are here."""
    partial = partial_of(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists():
        failures = 0
        while failures < _TRIES:
            before = _size(partial)
            try:
                _go_on(file, partial, advance)
                break
            except requests.RequestException as error:
                broke_off = isinstance(error, requests.exceptions.ChunkedEncodingError)
                failures = 0 if _size(partial) > before else failures + 1 if broke_off else _TRIES
                if failures == _TRIES:
                    raise ColonviewError(
                        f"{file.name} cannot be downloaded: {_cause(error, file.download_url)}. "
                        f"Fetch again to go on, or save {file.download_url} as {target}."
                    ) from error
                time.sleep(PAUSE * (2**failures - 1))
    whole = target if target.exists() else partial
    if file.md5 and (found := _md5(whole, advance)) != file.md5:
        whole.unlink()
        raise ColonviewError(
            f"{file.name} failed its checksum: its MD5 is {found}, and the list says {file.md5}. "
            "It was deleted; fetch again to download it anew."
        )
    return whole.replace(target)


def partial_of(target: Path) -> Path:
    return target.with_name(f"{target.name}.partial")


def check_room(folder: Path, needed: int) -> None:
    """What the folder holds is part of what is needed."""
    folder.mkdir(parents=True, exist_ok=True)
    here = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    if (lack := needed - here - shutil.disk_usage(folder).free) > 0:
        raise ColonviewError(
            f"The disk of {folder} needs {decimal(lack)} more room; then fetch again."
        )


def _go_on(file: RemoteFile, partial: Path, advance: Callable[[int], None]) -> None:
    have = _size(partial)
    with _get(file.download_url, {"Range": f"bytes={have}-"} if have else {}) as response:
        if have and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        response.raise_for_status()
        goes_on = re.match(rf"bytes {have}-", response.headers.get("Content-Range", ""))
        with partial.open("ab" if goes_on else "wb") as out:
            for chunk in response.iter_content(_CHUNK):
                out.write(chunk)
                advance(out.tell())
                if 0 < file.size < out.tell():  # It will fail its checksum.
                    return
    if _size(partial) < file.size:
        raise requests.exceptions.ChunkedEncodingError


def _get(url: str, headers: dict[str, str]) -> requests.Response:
    busy = (429, 500, 502, 503, 504)
    retry = Retry(
        _TRIES, 1, other=0, backoff_factor=PAUSE, status_forcelist=busy, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        headers = {"Accept-Encoding": "identity", **headers}
        return session.get(url, headers=headers, stream=True, timeout=_SILENCE)


def _cause(error: requests.RequestException, url: str) -> str:
    host = urlsplit(url).netloc or url
    if error.response is not None:
        return f"{host} answers {error.response.status_code}, {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return f"the certificate of {host} cannot be verified"
    return f"the connection to {host} fails"


def _md5(path: Path, advance: Callable[[int], None]) -> str:
    digest, size = hashlib.md5(usedforsecurity=False), _size(path)
    with path.open("rb") as file:
        while block := file.read(1 << 24):
            digest.update(block)
            advance(size)
    return digest.hexdigest()


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
