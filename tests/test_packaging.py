import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = [path.parent.name for path in ROOT.glob("*/__init__.py") if path.parent.name != "benchmarks"]


def python(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True, **options).stdout


def test_the_wheel_holds_the_whole_program_and_runs_alone(tmp_path):
    for name in SOURCE:
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (*(path.name for path in ROOT.glob("*.py")), "py.typed", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    files = {path.relative_to(tmp_path / "source") for path in (tmp_path / "source").rglob("*") if path.is_file()}
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tmp_path / "source")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert packed == {f"apfsba/{path.as_posix()}" for path in files if path.name not in ("pyproject.toml", "README.md")}

    # Without the site module, the checkout's editable install is out of reach.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}
    apfsba = "-S", "-c", "from apfsba.cli.main import main; raise SystemExit(main())"
    (tmp_path / "calls.jsonl").write_text(python(*apfsba, "example", "--calls", "30", env=env))
    assert "Read 30 dialogues" in python(*apfsba, "init", "calls.jsonl", "--task", "bus", "--policy", "mp", env=env)


def test_python_m_cli_needs_no_install(db):
    env = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}
    assert "Version 1" in python("-S", "-m", "cli", "report", "--version", "1", "--db", db, cwd=ROOT, env=env)


def test_the_workers_of_python_m_cli_need_no_install(db, tmp_path):
    # Workers run the site module, so an installed apfsba is put out of their reach by one that cannot be imported.
    (tmp_path / "apfsba.py").write_text("raise ImportError")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    sweep = "sweep", "--depths", "1", "--betas", "0", "--dialogues", "100", "--jobs", "2", "--json", "--db", db
    assert '"cells"' in python("-m", "cli", *sweep, cwd=ROOT, env=env)
