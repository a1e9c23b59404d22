"""Who gets the owner's page, and what is left on disk. Every address here is a server that the test started."""

import os
import signal
import socket
import time
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from browsing import show, visiting
from pixelwise_app.cli import main
from pixelwise_app.page import limits, owner, storage
from samples import EXAMPLES, put, python, shape_pair
from serving import call, serving, until, upload

PROXIED = [
    {"Host": "pixelwise.example"},
    {"Host": "localhost:1"},
    {"X-Forwarded-For": "203.0.113.7"},
    {"X-Real-IP": "203.0.113.7"},
    {"Forwarded": "for=203.0.113.7"},
    {"Via": "1.1 proxy"},
    {"Origin": "https://pixelwise.example"},
    {"Origin": "http://localhost:1"},
]


def stored(folder):
    return {path for path in folder.glob("pixelwise-page-*/**/*") if path.is_file()}


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=120)


@pytest.mark.parametrize(
    ("host", "share", "variables"),
    [
        ("0.0.0.0", False, {}),
        (None, True, {}),
        (None, False, {"SPACE_ID": "me/page"}),
        (None, False, {"GRADIO_SERVER_NAME": "0.0.0.0"}),
    ],
)
def test_a_page_that_others_can_reach_is_not_private(host, share, variables, monkeypatch):
    assert owner.is_private(None, False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert not owner.is_private(host, share)


@pytest.mark.parametrize("headers", PROXIED, ids=str)
def test_a_proxied_request_reaches_nothing_that_trains(site, headers):
    own = httpx2.get(f"{site[0]}/config", headers={"Origin": site[0]}, timeout=120)
    visitors = httpx2.get(f"{site[0]}/config", headers=headers, timeout=120)
    assert "Teach it" in own.text and "Many photos" in visitors.text and "Teach it" not in visitors.text
    assert own.json()["max_file_size"] == limits.ZIP_BYTES
    assert visitors.json()["max_file_size"] == limits.VISITOR_UPLOAD_BYTES
    last = max(event["id"] for event in own.json()["dependencies"])
    assert last not in {event["id"] for event in visitors.json()["dependencies"]}


def test_a_proxy_that_adds_no_header_is_known_by_its_protocol(site):
    with connect(site[0]) as connection:
        connection.sendall(f"GET /config HTTP/1.0\r\nHost: {urlsplit(site[0]).netloc}\r\n\r\n".encode())
        answer = connection.makefile("rb").read()
    assert b"Many photos" in answer and b"Teach it" not in answer


def test_a_proxied_visitor_can_segment_but_not_send_a_large_file(browser, site):
    headers = {"X-Forwarded-For": "203.0.113.7"}
    with visiting(browser, site[0], extra_http_headers=headers) as page:
        expect(page.get_by_role("tab")).to_have_text(["Segment", "Many photos", "Video"])
        for name, found in (("cat.jpg", "cat"), ("cameraman.jpg", "person")):
            show(page, EXAMPLES / name, "fcn")
            expect(page.locator(".finding")).to_contain_text(f"Found {found}")
    assert '"name": "cat"' in call(site[0], upload(site[0], EXAMPLES / "cat.jpg", headers), headers=headers)
    large = {"files": bytes(limits.VISITOR_UPLOAD_BYTES + 1)}
    assert httpx2.post(f"{site[0]}/gradio_api/upload", files=large, headers=headers, timeout=120).status_code == 413


def test_a_cut_upload_is_deleted_at_once(site):
    for size in (300_000, 900_000):
        before = stored(site[1])
        with connect(site[0]) as connection:
            connection.sendall(
                f"POST /gradio_api/upload HTTP/1.1\r\nHost: {urlsplit(site[0]).netloc}\r\nContent-Length: 9000000\r\n"
                "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
                '--b\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n'.encode()
                + bytes(size)
            )
            until(lambda before=before: stored(site[1]) - before)
        until(lambda before=before: not stored(site[1]) - before)


@pytest.mark.skipif(os.name != "posix", reason="There is no SIGHUP.")
def test_a_public_page_cannot_train_and_closing_its_terminal_deletes_its_files(tmp_path, small_fcn):
    with serving(tmp_path, "--public", "--device", "cpu", "--model", small_fcn) as (url, process):
        assert "event: complete" in call(url, upload(url, put(tmp_path / "a.png", shape_pair(0)[0])), "small")
        assert "Teach it" not in httpx2.get(f"{url}/config", timeout=120).text
        assert len(stored(tmp_path)) == 4
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        process.wait(180)
    assert not list(tmp_path.glob("pixelwise-page-*"))


def test_old_files_are_swept_with_those_of_a_killed_server_and_no_others(tmp_path, monkeypatch):
    def aged(path):
        for part in (put(path, "content"), path.parent):
            os.utime(part, (time.time() - 60 * limits.KEPT_MINUTES,) * 2)
        return path

    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setattr(storage, "_SWEEP_SECONDS", 0.05)
    killed, foreign = aged(tmp_path / "pixelwise-page-killed" / "a.jpg"), aged(tmp_path / "other" / "a.jpg")
    living = put(tmp_path / "pixelwise-page-living" / "a.jpg", "content")
    with storage.upload_folder() as folder:
        new, old = put(folder / "new" / "a.jpg", "content"), aged(folder / "old" / "a.jpg")
        until(lambda: not old.exists() and not killed.exists())
        assert new.exists()
    assert not folder.exists() and foreign.exists() and living.exists()
    assert os.environ["GRADIO_TEMP_DIR"] == str(tmp_path)


def test_an_unknown_device_stops_the_launch(capsys):
    assert main(["app", "--device", "tpu"]) == 1
    assert "no device 'tpu'" in capsys.readouterr().err


def test_the_page_starts_without_pytorch_or_sam():
    script = "import sys, pixelwise_app.page.server; print(*sys.modules)"
    assert not {"torch", "transformers"} & {*python("-c", script).split()}


def test_the_page_starts_on_a_machine_too_busy_for_gradios_own_check(tmp_path):
    script = """
import gradio.networking
from pixelwise_app.cli import main
gradio.networking.url_ok = lambda _url: False
main(["app", "--public", "--model", "fcn"])
"""
    with serving(tmp_path, app=put(tmp_path / "busy.py", script)) as (url, process):
        assert '"name": "cat"' in call(url, upload(url, EXAMPLES / "cat.jpg")) and process.poll() is None
