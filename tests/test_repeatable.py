import os
import subprocess
import sys

_RUN = """
import hashlib, json
import bayesbound as bb

result = bb.estimate(*bb.problems.get("mixed-table").sample(1_000))
print(json.dumps(result.to_dict()), hashlib.sha256(result.posterior.tobytes()).hexdigest())
"""


def test_the_run_that_compiles_equals_the_run_that_loads_the_compiled_code(tmp_path):
    def run(hash_seed):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", _RUN], env=environment)

    first = run("1")
    assert any(tmp_path.rglob("*take_steps*.nbc"))
    assert run("2") == first
