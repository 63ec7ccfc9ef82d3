import pytest
from livesupport import Process, running_microphone


@pytest.fixture
def start():
    """Starts processes, and ends those that outlive the test."""
    processes = []

    def start(arguments, **options):
        processes.append(Process(arguments, f"process-{len(processes)}.log", **options))
        return processes[-1]

    yield start
    for process in processes:
        process.dispose()


@pytest.fixture(scope="session")
def microphone():
    with running_microphone() as microphone:
        yield microphone
