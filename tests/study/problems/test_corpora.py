"""The order of the sources and the check of the digest, with both downloads replaced by local stand-ins."""

import io
import socket
import tarfile
from pathlib import Path

import nltk
import pytest

from reltask.study.problems.corpora import fetch
from reltask.study.problems.corpora.catalogue import CORPORA, Corpus, content_digest, write_archive
from reltask.support.errors import UserError

MEMBERS = {"train.txt": b"a DT B-NP\n", "test.txt": b"b NN I-NP\n"}
ADDRESS = f"https://mirror.invalid/{fetch._CONDA_PACKAGE}"
IN_NLTK_ZIP = {f"conll2000/{name}": content for name, content in (MEMBERS | {"README": b"x"}).items()}


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The downloads that were tried. Both work, unless a test replaces one."""
    tried = []

    def download(name, download_dir, **_):
        tried.append("nltk")
        write_archive(IN_NLTK_ZIP, Path(download_dir, "corpora", f"{name}.zip"))

    def download_package(url, timeout):
        assert url == ADDRESS
        tried.append("conda-forge")
        with tarfile.open(fileobj=(package := io.BytesIO()), mode="w:bz2") as archive:
            for name, content in (IN_NLTK_ZIP | {"brown/train.txt": b"other"}).items():
                entry = tarfile.TarInfo(f"lib/nltk_data/corpora/{name}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        return io.BytesIO(package.getvalue())

    monkeypatch.setitem(CORPORA, "conll2000", Corpus(CORPORA["conll2000"].pattern, content_digest(MEMBERS)))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
    monkeypatch.setattr(nltk, "download", download)
    client = tmp_path / "bin/mamba"
    client.parent.mkdir()
    client.write_text(f"""#!/bin/sh\necho '{{"url": "{ADDRESS}"}}'\n""")
    client.chmod(0o755)
    monkeypatch.setenv("PATH", str(client.parent))
    monkeypatch.delenv("CONDA_EXE", raising=False)
    monkeypatch.setattr(fetch, "urlopen", download_package)
    monkeypatch.setattr(fetch, "user_cache_path", lambda _: tmp_path / "cache")
    return tried


def get(source="auto"):
    return fetch.fetch("conll2000", source, ["exp4"])


@pytest.mark.parametrize("zipped", [False, True])
def test_the_search_path_comes_first(tmp_path, downloads, zipped):
    corpora = tmp_path / "nltk_data/corpora"
    if zipped:
        write_archive(IN_NLTK_ZIP, corpora / "conll2000.zip")
    else:
        (corpora / "conll2000").mkdir(parents=True)
        for name, content in IN_NLTK_ZIP.items():
            (corpora / name).write_bytes(content)
            (corpora / name).chmod(0o666)
    assert get("conda-forge") == MEMBERS and downloads == []


@pytest.mark.parametrize(
    ("source", "used"), [("auto", "nltk"), ("nltk", "nltk"), ("conda-forge", "conda-forge")]
)
def test_each_source_gives_the_same_content_and_is_asked_once(downloads, source, used):
    assert get(source) == get(source) == MEMBERS and downloads == [used]


def test_damaged_copies_are_passed_over(tmp_path, downloads, monkeypatch):
    write_archive(
        IN_NLTK_ZIP | {"conll2000/test.txt": b"edited"}, tmp_path / "nltk_data/corpora/conll2000.zip"
    )

    def truncated(name, download_dir, **_):
        Path(download_dir, "corpora").mkdir()
        Path(download_dir, "corpora", f"{name}.zip").write_bytes(b"PK\x03\x04")

    monkeypatch.setattr(nltk, "download", truncated)
    assert get() == MEMBERS and downloads == ["conda-forge"]


def test_the_message_says_what_failed_and_what_to_do(downloads, monkeypatch):
    def offline(url, timeout):
        raise OSError("no route")

    monkeypatch.setattr(fetch, "urlopen", offline)
    with pytest.raises(UserError, match=r"(?s)conda-forge: no route.*NLTK_DATA.*exp4: null"):
        get("conda-forge")


def test_without_a_conda_client_the_message_names_them(downloads, tmp_path):
    (tmp_path / "bin/mamba").unlink()
    with pytest.raises(UserError, match=r"(?s)one of micromamba, mamba, conda.*NLTK_DATA"):
        get("conda-forge")


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(fetch, "_SILENCE_SECONDS", 0.3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(TimeoutError):
        monkeypatch.setattr(fetch, "_package_address", lambda: f"http://127.0.0.1:{server.getsockname()[1]}/")
        fetch._from_conda_forge("conll2000")


def test_behind_a_proxy_the_advice_comes_before_the_large_download(downloads, monkeypatch, caplog):
    def refuse(*_, **__):
        raise ValueError("refusing a proxied fetch")

    monkeypatch.setattr(nltk, "download", refuse)
    monkeypatch.setattr(fetch, "getproxies", lambda: {"https": "http://127.0.0.1:1"})
    monkeypatch.delenv("NLTK_ALLOW_PROXIED_URLOPEN", raising=False)
    assert get() == MEMBERS
    advice, download = caplog.messages
    assert "NLTK_ALLOW_PROXIED_URLOPEN=1" in advice and "500 MB" in download


def test_a_home_without_a_cache_still_gets_the_corpus(tmp_path, downloads):
    (tmp_path / "cache").touch()
    assert get() == MEMBERS
