"""Runs the rng_test example as a user would. Arguments: the program, and its generators folder."""
import re
import shutil
import subprocess
import sys
import tempfile
import unittest

PROGRAM, GENERATORS = sys.argv[1:3]


def run(*arguments: object) -> tuple[int, str]:
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


class RngTest(unittest.TestCase):
    def expect(self, status: int, pattern: str, *arguments: object) -> None:
        actual, output = run(*arguments)
        self.assertEqual(actual, status, output)
        self.assertRegex(output, re.compile(pattern, re.DOTALL))

    def test_sound_generators_pass(self) -> None:
        self.expect(0, r"start [\d.]+ s, end [\d.]+ s.*PASS", "both", "philox", 64, 1, 2, 100000)
        self.expect(0, "PASS", "cpu", "mwc", 64, -1, 2, 100000)
        self.expect(0, "PASS", "cpu", f"{GENERATORS}/mwc.cl", 64, 1, 2, 100000, "--type", "uint")

    def test_a_file_may_be_named_in_capitals(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.expect(0, "PASS", "cpu", shutil.copy(f"{GENERATORS}/mwc.cl", f"{folder}/MWC.CL"), 64, 1, 2, 100000)

    def test_weak_generators_fail(self) -> None:
        self.expect(1, r"0\.891907.*0\.308906.*10\.8093%.*FAIL", "cpu", "sequential", 4, 0, 0, 1000000)
        self.expect(1, r"entropy +1\.000000.*FAIL.*spread", "cpu", f"{GENERATORS}/stuck_mwc.cl", 4, 0, 0, 100000)

    def test_bad_calls_are_named(self) -> None:
        self.expect(2, "too short", "cpu", "philox", 64, 1, 2, 100)
        self.expect(2, "ushort is too narrow", "cpu", "philox", 4, 1, 2, 2048, "--type", "ushort")
        self.expect(2, "dice", "cpu", "dice", 4, 1, 2, 10000)
        self.expect(2, "absent.cl", "cpu", "absent.cl", 4, 1, 2, 10000)
        self.expect(2, "many", "cpu", "philox", "many", 1, 2, 10000)
        self.expect(2, "SEED1", "cpu", "philox", 4, "x", 2, 10000)
        self.expect(2, "ITERATIONS", "cpu", "philox", 4, 1, 2, 0)

    def test_raw_words_interleave_the_streams(self) -> None:
        def raw(*more: str) -> bytes:
            return subprocess.check_output([PROGRAM, "cpu", "philox", "2", "0", "0", "4", "--raw", *more])

        self.assertEqual(raw("--stream", "0").hex(), "d5e82766" "8dc569e1" "4cac57bc" "d8db009b")  # Random123's.
        self.assertEqual(raw()[4:8], raw("--stream", "1")[:4])

    @unittest.skipUnless(shutil.which("ent"), "ent is not installed")
    def test_statistics_equal_ents(self) -> None:
        call = ["cpu", "philox", "5", "3", "4", "20001"]
        theirs = subprocess.check_output(["ent"], input=subprocess.check_output([PROGRAM, *call, "--raw"])).decode()
        ours = run(*call)[1]
        for our_label, their_label in [("byte entropy +", "Entropy = "), ("chi-square +", "samples is "),
                                       ("byte mean +", "bytes is "), ("pi +", "Pi is "),
                                       ("serial correlation +", "coefficient is ")]:
            self.assertEqual(re.search(our_label + r"(-?\d+\.\d+)", ours)[1],
                             re.search(their_label + r"(-?\d+\.\d+)", theirs)[1])
        self.assertAlmostEqual(100 * float(re.search(r"p = ([\d.]+)", ours)[1]),
                               float(re.search(r"value ([\d.]+) percent", theirs)[1]), delta=0.011)


result = unittest.main(argv=sys.argv[:1], exit=False, verbosity=2).result
sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
