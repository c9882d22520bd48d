"""A throwaway certificate for rathole, which unlike the others cannot make its own."""

import functools
import subprocess
from pathlib import Path
from typing import NamedTuple

from . import BenchError

HOST_NAME = "localhost"
PASSWORD = "bench"


class Certificate(NamedTuple):
    pem: Path
    pkcs12: Path


@functools.cache
def certificate_in(folder: Path) -> Certificate:
    # P-256 is the cheapest to sign with, and rathole shakes hands for every connection.
    _openssl(
        folder,
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key.pem "
        f"-out cert.pem -subj /CN={HOST_NAME} -addext subjectAltName=DNS:{HOST_NAME}",
    )
    _openssl(
        folder, f"pkcs12 -export -inkey key.pem -in cert.pem -out cert.p12 -passout pass:{PASSWORD}"
    )
    return Certificate(folder / "cert.pem", folder / "cert.p12")


def _openssl(folder: Path, arguments: str) -> None:
    result = subprocess.run(
        ["openssl", *arguments.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise BenchError(f"openssl could not make a certificate: {result.stderr.strip()}")
