"""Downloads by accession, against a local server laid out like GEO's."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from microarray_ensembles import InputError, read_expression
from microarray_ensembles.data import download, text

FOLDER = "/series/GSE12nnn/GSE12345/matrix/"
FILE = "GSE12345_series_matrix.txt.gz"
PAGE = b"<!DOCTYPE html><html><body>Service unavailable</body></html>"


def matrix(platform="GPL96", rows="p1\t1\t2\n", end="!series_matrix_table_end\n"):
    return gzip.compress(
        f"!Series_title\tA study\n!Sample_platform_id\t{platform}\t{platform}\n"
        "!Sample_characteristics_ch1\ttissue: liver\ttissue: lung\n"
        f"!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\n{rows}{end}".encode()
    )


class Handler(BaseHTTPRequestHandler):
    """Gives a path's answers in turn, repeating the last.

    An answer is bytes, a status (alone, or with its Retry-After), "stall" or "break".
    """

    def do_GET(self):
        self.server.requests.append(self.path)
        answers = self.server.answers.get(self.path, [404])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer == "stall":
            self.server.finished.wait(10)
        elif isinstance(answer, tuple):
            self.send_response(answer[0])
            self.send_header("Retry-After", answer[1])
            self.end_headers()
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            body = matrix()[:30] if answer == "break" else answer
            self.send_response(200)
            self.send_header("Content-Length", str(len(body) + 50 * (answer == "break")))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Geo(ThreadingHTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.cache, self.answers, self.requests, self.finished = cache, {}, [], threading.Event()

    def offer(self, files):
        links = "".join(f'<a href="{name}">{name}</a>' for name in files)
        self.answers = {FOLDER + name: answers for name, answers in files.items()}
        self.answers[FOLDER] = [f"<html>{links}</html>".encode()]

    def cached(self):
        return sorted(path.name for path in self.cache.glob("*"))


@pytest.fixture
def geo(tmp_path, monkeypatch):
    with Geo(tmp_path / "cache") as server:
        monkeypatch.setenv("MICROARRAY_GEO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MICROARRAY_CACHE", str(server.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "RETRIES", download.RETRIES.new(backoff_factor=0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def test_downloads_once_then_needs_no_server(geo, capsys):
    geo.offer({FILE: [matrix()]})
    first = read_expression("GSE12345", target="tissue")
    assert first.name == "GSE12345" and first.y.to_dict() == {"GSM1": "liver", "GSM2": "lung"}
    assert capsys.readouterr() == ("", f"Downloading {FILE}\n")
    assert read_expression("gse12345", platform="GPL96").X.equals(first.X)
    assert [path for path in geo.requests if "/series/" in path] == [FOLDER, FOLDER + FILE]
    assert geo.cached() == [FILE]
    with pytest.raises(InputError, match="not on platform 'GPL1'"):
        read_expression("GSE12345", platform="GPL1")


def test_progress_shows_on_a_terminal(geo, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    geo.offer({FILE: [matrix()]})
    read_expression("GSE12345")
    assert "100%" in capsys.readouterr().err


FAULTS = {
    "error page with status 200": (PAGE, "web page"),
    "server error": (503, "status 503"),
    "broken connection": ("break", "broke off"),
    "cut gzip": (matrix()[:-10], "cut off"),
    "no end marker": (matrix(end=""), "cut off"),
}


@pytest.mark.parametrize("answer, cause", FAULTS.values(), ids=FAULTS)
def test_faults_are_retried_and_never_cached(geo, answer, cause):
    geo.offer({FILE: [answer] * 5 + [matrix()]})
    with pytest.raises(OSError, match=f"in 3 tries: .*{cause}"):
        read_expression("GSE12345")
    assert geo.cached() == []
    assert read_expression("GSE12345").X.shape == (2, 1)


def test_retry_after_is_heeded_up_to_a_minute(geo, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    geo.offer({FILE: [(429, "7"), (503, "86400"), matrix()]})
    assert read_expression("GSE12345").X.shape == (2, 1) and pauses == [7, 60]


def test_time_out(geo, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    geo.answers[FOLDER] = ["stall"]
    with pytest.raises(OSError, match="no answer within"):
        read_expression("GSE12345")


def test_unknown_accession_is_not_retried(geo):
    with pytest.raises(InputError, match="Check the accession"):
        read_expression("GSE781")
    assert geo.requests == ["/series/GSEnnn/GSE781/matrix/"]


def test_series_without_values_is_not_cached(geo):
    geo.offer({FILE: [matrix(rows="")]})
    with pytest.raises(InputError, match=f"{FILE}: It has no expression values"):
        read_expression("GSE12345")
    assert geo.cached() == [] and len(geo.requests) == 2


def test_download_beyond_the_limit(geo, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 100_000)
    geo.offer({FILE: [bytes(200_000)]})
    with pytest.raises(InputError, match="the limit"):
        read_expression("GSE12345")
    assert geo.cached() == []


def test_several_platforms(geo):
    platforms = ["GPL96", "GPL570"]
    geo.offer({f"GSE12345-{name}_series_matrix.txt.gz": [matrix(name)] for name in platforms})
    assert read_expression("GSE12345", platform="gpl570").samples["platform_id"].iloc[0] == "GPL570"
    for platform in (None, "GPL1"):
        with pytest.raises(InputError, match="'GPL570', 'GPL96' with --platform"):
            read_expression("GSE12345", platform=platform)
    geo.answers = {FOLDER: [503]}
    assert read_expression("GSE12345", platform="GPL570").X.shape == (2, 1)
    with pytest.raises(OSError, match="Already downloaded: --platform GPL570"):
        read_expression("GSE12345")


def test_a_series_in_parts(geo):
    second = gzip.compress(gzip.decompress(matrix(rows="p1\t3\t4\n")).replace(b"GSM", b"GSM9"))
    names = [FILE.replace("matrix", f"matrix-{part}") for part in (1, 2)]
    geo.offer({names[0]: [503, 503, 503, matrix()], names[1]: [second]})
    with pytest.raises(OSError):
        read_expression("GSE12345")
    for _ in range(2):
        data = read_expression("GSE12345", target="tissue")
        assert data.X["p1"].to_dict() == {"GSM1": 1, "GSM2": 2, "GSM91": 3, "GSM92": 4}
        assert list(data.y) == ["liver", "lung"] * 2
        geo.answers = {}


def test_data_set(geo):
    soft = "^DATASET = GDS5\n!dataset_table_begin\nID_REF\tGSM1\np1\t2\n!dataset_table_end\n"
    geo.answers["/datasets/GDSnnn/GDS5/soft/GDS5.soft.gz"] = [gzip.compress(soft.encode())]
    assert read_expression("GDS5").X.loc["GSM1", "p1"] == 2


def test_damaged_cache_is_named(geo):
    geo.cache.mkdir()
    (geo.cache / FILE).write_bytes(matrix()[:-10])
    with pytest.raises(InputError, match="delete the cached copy"):
        read_expression("GSE12345")


def test_a_series_gets_its_platforms_symbols_when_it_can(geo):
    geo.offer({FILE: [matrix()]})
    assert "Could not get gene symbols for GPL96" in read_expression("GSE12345").notes[0]
    table = b"^Annotation\n!platform_table_begin\nID\tGene symbol\np1\tTP53\n!platform_table_end\n"
    geo.answers = {
        "/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz": [PAGE, gzip.compress(table), 503]
    }
    assert "symbol" not in read_expression("GSE12345").genes and geo.cached() == [FILE]
    assert [read_expression("GSE12345").genes.symbol["p1"] for _ in range(2)] == ["TP53"] * 2
