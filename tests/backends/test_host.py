"""Memory limits, on mock cgroup folders."""

import psutil
import pytest

from fastpca import PCA
from fastpca.backends import host
from tests.contract import sparse_counts

MB = 10**6
V1_UNLIMITED = 9223372036854771712
V1_GROUPS = "5:cpu,cpuacct:/other\n4:memory:/slurm/job/step\n1:name=systemd:/\n0::/other\n"


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(host, "CGROUP_ROOT", tmp_path / "root")

    def write(own, limits):
        host.OWN_CGROUPS.write_text(own)
        for name, limit in limits.items():
            file = host.CGROUP_ROOT / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{limit}\n")

    return write


LIMITED = {
    "v2 container": ("0::/\n", {"memory.max": 400 * MB}),
    "v2, lowest above": (
        "0::/slurm/job/step/task\n",
        {
            "slurm/memory.max": 900 * MB,
            "slurm/job/memory.max": 400 * MB,
            "slurm/job/step/memory.max": 600 * MB,
            "slurm/job/step/task/memory.max": "max",
            "slurm/another_job/memory.max": 100 * MB,
        },
    ),
    "v2, lowest of its own": (
        "0::/pod/cri:name\n",
        {"pod/memory.max": 900 * MB, "pod/cri:name/memory.max": 400 * MB},
    ),
    "v1": (
        V1_GROUPS,
        {
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/slurm/job/memory.limit_in_bytes": 400 * MB,
            "memory/slurm/job/step/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/other/memory.limit_in_bytes": 100 * MB,
        },
    ),
    "v1 container, which sees its group as the root": (
        "4:memory:/docker/0123\n",
        {"memory/memory.limit_in_bytes": 400 * MB},
    ),
    "v1, mounted together": (
        "2:cpu,memory:/job\n",
        {"cpu,memory/job/memory.limit_in_bytes": 400 * MB},
    ),
}


@pytest.mark.parametrize("case", LIMITED)
def test_the_lowest_limit_along_the_path_holds(cgroups, case):
    cgroups(*LIMITED[case])
    assert host.host_memory() == 300 * MB


def test_no_limit(cgroups):
    expected = int(0.75 * psutil.virtual_memory().total)
    assert host.host_memory() == expected
    cgroups(V1_GROUPS, {"memory/memory.limit_in_bytes": V1_UNLIMITED, "other/memory.max": "max"})
    assert host.host_memory() == expected


def test_a_limit_that_is_set_later_is_seen(cgroups):
    x = sparse_counts(3000, 2600)
    PCA(2, backend="numpy", svd_solver="auto").fit(x)
    cgroups("0::/job\n", {"job/memory.max": 80 * MB})
    with pytest.raises(MemoryError, match="60 MB may be used"):
        PCA(2, backend="numpy", svd_solver="covariance_eigh").fit(x)
