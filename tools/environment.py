"""Sets a machine up for this checkout. It uses only the standard library, since it runs first."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")

NAGA_VERSION = "29.0.3"
_DRIVER_SETTINGS = (
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
    "WGPU_BACKEND_TYPE",
    "WGPUPY_WGPU_ADAPTER_NAME",
    "WYN_ADAPTER",
)
_LIST_ADAPTERS = """
import json, wgpu
print(json.dumps([dict(adapter.info) for adapter in wgpu.gpu.enumerate_adapters_sync()]))
"""


def say(message: str) -> None:
    print(f"set-up: {message}", file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    """Runs an installer, keeping standard output for the program that follows."""
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def hand_over(*command: str | Path) -> None:
    if os.name == "nt":  # There, `execv` would give the prompt back at once.
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the child to answer.
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)


def add_to_path(directory: Path) -> None:
    os.environ["PATH"] = f"{directory}{os.pathsep}{os.environ.get('PATH', '')}"


def ensure_packages(extra: str | None = None) -> None:
    """Installs the checkout into .venv, again whenever pyproject.toml changes."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("set-up: Wyn needs Python 3.11 or later")
    digest = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{extra or 'base'}"
    if not stamp.exists() or stamp.read_text() != digest:
        say(f"installing Python packages into {VENV}")
        _create_venv()
        project = f"{ROOT}[{extra}]" if extra else ROOT
        pip = (PYTHON, "-m", "pip", "--disable-pip-version-check", "install", "--quiet")
        if not succeeds(*pip, "--editable", project):
            sys.exit("set-up: pip failed")
        stamp.write_text(digest)
    add_to_path(SCRIPTS)


def _create_venv() -> None:
    if shutil.which("pip", path=SCRIPTS):
        return
    try:
        import ensurepip  # noqa: F401
    except ImportError:  # Debian packages it apart
        apt_install("python3-venv")
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")


def apt_install(*packages: str) -> bool:
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return False
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        return False
    say(f"installing {', '.join(packages)} with apt-get")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    succeeds(*apt, "update")
    return succeeds(*apt, "install", "--yes", "--no-install-recommends", *packages)


def conda_install(prefix: Path, package: str) -> bool:
    if not shutil.which("micromamba"):
        return False
    say(f"installing {package} into {prefix}")
    return succeeds("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package)


def ensure_adapter() -> bool:
    """Keeps a driver that the user chose, a GPU or a current lavapipe; else installs lavapipe."""
    if any(os.environ.get(name) for name in _DRIVER_SETTINGS) or sys.platform != "linux":
        return True
    if any(map(_is_good, _vulkan_adapters())):
        return True
    # Lavapipe before 26 is slow and cuts long loops short.
    prefix = CACHE / "wyn-lavapipe"
    pattern = "share/vulkan/icd.d/lvp*.json"
    if any(prefix.glob(pattern)) or conda_install(prefix, "mesa-lavapipe>=26"):
        os.environ["VK_DRIVER_FILES"] = os.pathsep.join(map(str, prefix.glob(pattern)))
        if _vulkan_adapters() or (apt_install("libvulkan1") and _vulkan_adapters()):
            return True
        del os.environ["VK_DRIVER_FILES"]
    return bool(_vulkan_adapters()) or apt_install("libvulkan1", "mesa-vulkan-drivers")


def _vulkan_adapters() -> list[dict[str, str]]:
    probe = subprocess.run([PYTHON, "-c", _LIST_ADAPTERS], capture_output=True, text=True)
    adapters = json.loads(probe.stdout) if probe.returncode == 0 else []
    return [adapter for adapter in adapters if adapter["backend_type"] == "Vulkan"]


def _is_good(adapter: dict[str, str]) -> bool:
    mesa = re.search(r"Mesa (\d+)", adapter["description"])
    return adapter["adapter_type"] != "CPU" or (mesa is not None and int(mesa[1]) >= 26)


def ensure_program(package: str, *names: str) -> bool:
    """Installs a Debian package, unless a program with one of these names is on the PATH."""
    return any(map(shutil.which, names)) or apt_install(package)


def ensure_naga() -> bool:
    if os.environ.get("WYN_NAGA") or shutil.which("naga"):
        return True
    prefix = CACHE / f"wyn-naga-{NAGA_VERSION}"
    add_to_path(prefix / "bin")
    if shutil.which("naga"):
        return True
    if not shutil.which("cargo"):
        if not conda_install(CACHE / "wyn-rust", "rust>=1.87"):
            return False
        add_to_path(CACHE / "wyn-rust" / "bin")
    say(f"building naga-cli into {prefix}")
    # Unoptimized, it builds several times sooner and is fast enough for tests.
    cargo = ("cargo", "install", "--quiet", "--debug", "--locked", "--root", prefix)
    return succeeds(*cargo, "naga-cli", "--version", NAGA_VERSION)
