import pytest

pytest.register_assert_rewrite("support")

from support.lab import Lab  # noqa: E402


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


@pytest.fixture(params=[True, False], ids=["mux", "no_mux"])
def mux(request):
    """Settings for both ends, with and without multiplexing."""
    return {"transport.tcpMux": request.param}


@pytest.fixture(params=[True, False], ids=["tls", "no_tls"])
def tls(request):
    """Settings for a client, with and without TLS."""
    return {"transport.tls.enable": request.param}


@pytest.fixture(params=["server", "client"])
def side(request):
    return request.param
