import threading

import pytest

import fuzzyctl as fz
from fuzzyctl.studio.document import Document
from fuzzyctl.studio.loop import Loop
from fuzzyctl.studio.server import listen
from fuzzyctl.studio.session import Session

RULES = """\
# Holds y near its reference. 🎯
input error [-2, 2]: low, right, high  # reference less y
input y [-2, 2]: under, over

output u [-5, 5]: less, same, more

table u
| error \\ y | under | over |
|-----------|-------|------|
| low       | less  | less |
| right     | same  | same |  # at rest
| high      | more  | more |
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "mine.rules"
    path.write_bytes(RULES.encode())
    return path


@pytest.fixture
def session(path):
    return Session(Document(path), Loop(fz.load_plant("second_order"), budget=2e6))


@pytest.fixture
def address(session):
    server, address = listen(session)
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    yield address
    server.shutdown()
