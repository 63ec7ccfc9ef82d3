import pytest
from recipes import write_confs


@pytest.fixture(autouse=True)
def _confs(_work_in_a_new_directory):
    write_confs()
