"""Streams a file that is larger than the memory allowed. The argument is the example."""
import math
import os
import random
import resource
import struct
import subprocess
import sys
import tempfile

# The threads' stacks count too.
LIMIT = (256 + 24 * (os.cpu_count() or 1)) << 20
COUNT = 2 * LIMIT // 4 + 12345


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT)))


def summary(path: str, chunk: int) -> dict[str, float]:
    done = run(sys.argv[1], path, "--chunk", str(chunk))
    assert done.returncode == 0, done.stderr
    return {name: float(number) for name, number in map(str.split, done.stdout.splitlines())}


random.seed(1)
values = {random.randrange(COUNT): random.randrange(1 << 24) / 64 for _ in range(1000)}
with tempfile.NamedTemporaryFile() as file:
    file.truncate(4 * COUNT)  # The zeros between the values take no room on most disks.
    for index, value in values.items():
        file.seek(4 * index)
        file.write(struct.pack("f", value))
    file.flush()
    if run(sys.argv[1], file.name, "--chunk", str(COUNT)).returncode == 0:
        print("this system does not enforce RLIMIT_DATA")
        sys.exit(77)
    found = summary(file.name, 777_777)

total = math.fsum(values.values())
variance = (math.fsum(x * x for x in values.values()) - total * total / COUNT) / (COUNT - 1)
assert (found["count"], found["sum"]) == (COUNT, total), found
assert found["index"] == max(values, key=values.__getitem__), found
assert math.isclose(found["mean"], total / COUNT, rel_tol=1e-12), found
assert math.isclose(found["variance"], variance, rel_tol=1e-12), found
print(f"{4 * COUNT >> 20} MiB streamed in {LIMIT >> 20} MiB")
