import subprocess
import sys

import pytest

from kg_store import Store, StoreError
from slatewise.config import Settings
from tests.support.servers import free_ports


def test_processes_may_create_one_store_at_once(database_url):
    script = "import sys, kg_store as k; k.Store(sys.argv[1]).save_students([k.Student(sys.argv[2])])"
    processes = [subprocess.Popen([sys.executable, "-c", script, database_url, name]) for name in "abcd"]
    assert [process.wait() for process in processes] == [0] * 4
    with Store(database_url) as store:
        assert len(store.students("abcd")) == 4


def test_an_unreachable_server_is_named_without_its_password():
    with pytest.raises(StoreError, match=r"127\.0\.0\.1") as caught:
        Store(f"postgresql://user:hunter2@127.0.0.1:{free_ports(1)[0]}/marks")
    assert "hunter2" not in str(caught.value)


def test_the_sqlite_file_is_private_wherever_home_is(tmp_path):
    home = tmp_path / "50% of a home?"
    Store(Settings(home=home).store_url).close()
    assert (home / "store.db").stat().st_mode & 0o077 == 0
