"""How much memory this process could still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

lazy import psutil

# For cgroups 2 and 1: the folder, the limit, the use, and the cache that can be given back.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def free_bytes() -> int:
    """The machine's free memory, or less where a container or a job has a limit of its own."""
    return max(0, min([psutil.virtual_memory().available, *cgroup_room()]))


def cgroup_room(
    mount: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> Iterator[int]:
    """The bytes left under the limit of each cgroup that holds this process."""
    groups = {Path()}
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            group = Path(line.split(":", 2)[-1].lstrip("/"))
            groups |= {group, *group.parents}
    for group in groups:
        for controller, limit, used, cache in _CGROUP_FILES:
            folder = mount / controller / group
            with suppress(OSError, ValueError):  # no such cgroup, or its limit is "max"
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                words = (folder / "memory.stat").read_text().split()
                yield room + (int(words[words.index(cache) + 1]) if cache in words else 0)
