"""`pente fit`."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import polars as pl
import pytest
from click.testing import CliRunner

from pente import Client
from pente.cli.arguments import replacing
from pente.cli.main import main
from tests.listeners import listener
from tests.servers import PENTE, environment, free_port, until

ENDLESS = ["--learning-rate", "1e-15", "--max-iterations", "1e12"]


@pytest.fixture
def command(api, tmp_path):
    rows = '[red]a$,1,2\n[red]a$,2,5\n[red]a$,3,3\n"b\x1b[2J",1,1\n'
    (tmp_path / "t.csv").write_text("g,[bold]x,y\n" + rows)
    return [PENTE, "fit", tmp_path / "t.csv", "-x", "[bold]x", "-y", "y", "--url", api.url]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, env=environment())


def on_a_terminal(*command):
    reader, writer = pty.openpty()
    env, shown = environment() | {"TERM": "xterm", "COLUMNS": "100"}, b""
    with (
        subprocess.Popen(command, stdout=writer, stderr=writer, env=env),
        contextlib.suppress(OSError),
    ):
        os.close(writer)
        while piece := os.read(reader, 4096):
            shown += piece
    os.close(reader)
    return shown.decode()


def test_a_usable_fit_prints_plain_text(command):
    done = run(*command)
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        done.stdout.startswith("Usable.") and "[bold]x" in done.stdout and "\x1b" not in done.stdout
    )


def test_exit_codes_tell_unusable_from_error(command):
    unusable, refused = run(*command, "--learning-rate", "5"), run(*command, "--weights", "w")
    assert unusable.returncode == 3 and "diverged" in unusable.stdout
    assert (refused.returncode, refused.stdout) == (1, "") and 'no column "w"' in refused.stderr
    absent = run(*command, "--url", f"http://127.0.0.1:{free_port()}")
    assert absent.returncode == 1 and "pente serve" in absent.stderr


def test_a_piped_batch_is_csv(command):
    done = run(*command, "--group-by", "g")
    assert done.returncode == 3
    assert pl.read_csv(done.stdout.encode())["usable"].to_list() == [True, False]


def test_output_files(command, tmp_path):
    for name, read in {
        "o.csv": pl.read_csv,
        "o.PARQUET": pl.read_parquet,
        "o.jsonl": pl.read_ndjson,
    }.items():
        run(*command, "--group-by", "g", "-o", tmp_path / name)
        assert read(tmp_path / name)["status"].to_list() == ["succeeded"] * 2
    run(*command, "-o", tmp_path / "o.json")
    assert json.loads((tmp_path / "o.json").read_text())["result"]["rows"] == 4
    before = command[2].read_bytes()
    for output in (tmp_path / "o.txt", command[2], tmp_path / "absent" / "o.csv"):
        assert run(*command, "-o", output).returncode == 1
    assert command[2].read_bytes() == before


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_an_output_keeps_its_permissions(tmp_path, mode):
    (output := tmp_path / "o.csv").touch()
    output.chmod(mode)
    with replacing(output, "job") as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == mode
        file.write(b"new")
    assert (output.read_bytes(), output.stat().st_mode & 0o777) == (b"new", mode)


def test_a_terminal_gets_a_bar_and_keys_stay_text(command):
    shown = on_a_terminal(*command, "--group-by", "g", *ENDLESS, "--time-limit", "0.5")
    assert "━" in shown and "0 of 2" in shown
    assert "[red]a$" in shown and "b\\x1b[2J" in shown and "\x1b[2J" not in shown


def test_ctrl_c_cancels_the_job(api, command):
    def as_in_the_foreground():  # a shell's background jobs ignore Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"env": environment(), "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*command, *ENDLESS], preexec_fn=as_in_the_foreground, **options
    ) as process:
        [job] = until(lambda: api.get("/v1/jobs", status="running").json["items"])
        until(lambda: api.job(job["id"])["progress"]["iterations"] > 10**7)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, api.job(job["id"])["status"]) == (130, "canceled")


@pytest.mark.parametrize(
    ("words", "call"), [(["upload", __file__], "upload"), (["delete", "j"], "delete")]
)
def test_ctrl_c_gives_130_in_any_command(monkeypatch, words, call):
    def interrupted(*_arguments, **_options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, call, interrupted)
    assert CliRunner().invoke(main, words).exit_code == 130


def test_refusals_and_warnings_name_flags(command):
    assert "--learning-rate: Must be greater" in run(*command, "--learning-rate", "0").stderr
    assert "Lower --learning-rate" in run(*command, "--learning-rate", "5").stdout.replace("`", "")
    assert 'no column "skip_rows"' in run(*command, "--weights", "skip_rows").stderr
    command[2].write_bytes("é,[bold]x,y\n1,2,3\n".encode("latin-1"))
    refusal = run(*command).stderr
    assert "--charset latin-1" in refusal and "Content-Type" not in refusal


def test_so_does_a_failed_job():
    error = {"code": "bad_table", "detail": "Set `max_rows=4` to leave it out."}
    job = json.dumps({"id": "j", "status": "failed", "finished_at": "now", "error": error})
    with listener(lambda *_: (202, {}, job.encode())) as server:
        words = ["fit", "ds_" + "0" * 32, "-y", "y", "--url", f"http://{server.host}"]
        ran = CliRunner().invoke(main, words)
    assert ran.exit_code == 1 and "`--max-rows 4`" in ran.output


def test_the_flag_that_a_refusal_names_mends_it(api, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("a,y\n1,2\n2,1\n4,5\n7,9\nTotal,17\n")
    command = [PENTE, "fit", table, "-y", "y", "--url", api.url]
    assert "--max-rows 4" in run(*command).stderr
    assert "4 rows" in run(*command, "--max-rows", "4").stdout
    table.write_text("1,2\n2,1\n4,5\n")
    assert "--no-header" in run(*command).stderr
    assert "3 rows" in run(*command, "--no-header", "-y", "2").stdout
