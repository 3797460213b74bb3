"""One launch on several GPUs: partitions, peers, halos, and buffers that no one member holds."""

import collections
import re

import harness
from harness import FAKE, PROGRAMS, YOKE

PRIVATE = "cpu:threads=1:memory=private"


class SeveralGpus(harness.Case):
    def command(self, name, *wishes):
        return ["env", *wishes, YOKE, "run", "--report", "report.json", PROGRAMS / "repetition", name]

    def moved(self):
        return {(link["from"], link["to"]): link["bytes"] for link in self.last_report()["transfers"]}

    def has_direct_copies(self):
        return any("host" not in link for link in self.moved())

    def test_a_card_gives_as_many_partitions_as_it_has_room_for(self):
        info = ["env", FAKE, "FAKE_SMS=10", YOKE, "info"]
        said = self.succeed(*info, devices="cuda:sms=4,cuda:sms=2,cuda:index=0:sms=4")
        self.assertEqual(re.findall(r"cuda(\d): ", said), ["0", "1", "2"])
        for devices, cause in (
            ("cuda:sms=3", "it gives multiples of 2, and has 10 left"),
            ("cuda:sms=8,cuda:sms=4", "it gives multiples of 2, and has 2 left"),
            ("cuda:sms=0", "sms=0 is not valid for cuda"),
            ("cuda:peers=some", "peers=on|off"),
        ):
            with self.subTest(devices):
                self.assertIn(cause, self.attempt(*info, devices=devices).stderr)

    def pairs_taken(self, command, **settings):
        *said, outcome = self.succeed(*command, **settings).split()
        self.assertEqual(outcome, "right")
        return sorted(word.removeprefix("pairs:") for word in said if word.startswith("pairs:"))

    def test_partitions_share_no_multiprocessor(self):
        command = self.command("shifting_steps", FAKE, "FAKE_LOG=1", "FAKE_SMS=10")
        pairs = self.pairs_taken(command, devices="cuda:sms=4,cuda:sms=2,cuda:sms=4", policy="split:1,1,1")
        self.assertEqual(pairs, ["0-1", "2-2", "3-4"])

    def test_sub_devices_get_the_groups_that_their_units_fall_in(self):
        command = ["env", FAKE, "FAKE_LOG=1", "FAKE_SMS=11", YOKE, "run", PROGRAMS / "cuda_workload"]
        for counts, settings, pairs in (
            ("4 2 4", {"devices": "cuda"}, ["0-1", "2-2", "3-4"]),
            ("1 1 3 5 1", {"devices": "cuda"}, ["0-0", "1-2", "2-4", "4-4"]),
            ("2 4", {"devices": "cuda:sms=4,cuda:sms=6", "expose": "cuda1"}, ["2-2", "2-4", "3-4"]),
        ):
            with self.subTest(counts):
                self.assertEqual(self.pairs_taken([*command, *counts.split()], **settings), pairs)

    def test_a_card_that_cannot_be_divided_says_why(self):
        for call in ("cuDevSmResourceSplitByCount", "cuGreenCtxCreate", "cuGreenCtxStreamCreate"):
            command = ["env", FAKE, "FAKE_SMS=4", f"FAKE_FAIL={call}:0", YOKE, "run", PROGRAMS / "cuda_workload", 2, 2]
            done = self.attempt(*map(str, command), devices="cuda")
            self.assertEqual(done.stdout, "refused\n")
            self.assertIn("a planned failure", done.stderr)

    def test_halos_pass_between_gpus_that_wait_for_each_other(self):
        for wishes, devices in (
            (["FAKE_GPUS=3", "FAKE_PEERS=1"], "cuda"),
            (["FAKE_SMS=6"], ",".join(["cuda:sms=2"] * 3)),
        ):
            with self.subTest(devices):
                command = self.command("shifting_steps", FAKE, "FAKE_LOG=1", *wishes)
                lines = collections.Counter(self.succeed(*command, devices=devices, policy="split:1,1,1").split())
                self.assertEqual(lines["right"], 2)
                self.assertGreater(lines["cuStreamWaitEvent"], 0)
                self.assertLess(lines["cuMemcpyAsync"], 20)
                self.assertAlmostEqual(self.moved()["cuda1", "cuda0"], 300 * 128, delta=256)

    def test_what_a_launch_needs_of_several_peers_comes_in_one_gather(self):
        command = self.command("regrouping_steps", FAKE, "FAKE_LOG=1", "FAKE_GPUS=4", "FAKE_PEERS=1")
        self.assertIn("gather:3", self.succeed(*command, devices="cuda", policy="split:1,1,1,1").split())

    def test_the_driver_copies_if_the_gather_cannot_be_loaded(self):
        command = self.command(
            "regrouping_steps", FAKE, "FAKE_LOG=1", "FAKE_GPUS=4", "FAKE_PEERS=1", "FAKE_NO_GATHER=1"
        )
        self.assertNotIn("gather:", self.succeed(*command, devices="cuda", policy="split:1,1,1,1"))
        self.assertTrue(self.has_direct_copies())

    def merged_through_host(self, *wishes, devices):
        said = self.succeed(*self.command("overlapping_steps", *wishes), devices=devices, policy="split:1,1,1")
        self.assertEqual(said, "right\n")
        # Beyond the reading of the result, each merge on the host takes 64 bytes of three members at least.
        down = sum(size for (_, to), size in self.moved().items() if to == "host")
        return down - (4 << 14) > 100 * 3 * 64

    def test_peers_merge_overlapping_writes_among_themselves(self):
        self.assertFalse(self.merged_through_host(devices=",".join([PRIVATE] * 3)))
        self.assertFalse(self.merged_through_host(FAKE, "FAKE_GPUS=3", "FAKE_PEERS=1", devices="cuda"))

    def check_every_merge(self, member):
        for name in ("scattered_writes*", "a_contested_word*", "commuting_atomics*"):
            self.under_yoke(PROGRAMS / "api", name, devices=",".join([member] * 3), policy="split:1,1,1")

    def test_peers_merge_every_width_and_operation(self):
        self.check_every_merge(PRIVATE)

    def test_a_merged_piece_waits_for_its_peers_copies_and_not_for_their_pieces(self):
        command = self.command("overlapping_steps", FAKE, "FAKE_LOG=1", "FAKE_GPUS=3", "FAKE_PEERS=1", "FAKE_US=500")
        said = self.succeed(*command, devices="cuda", policy="split:1,1,1")
        said = re.sub(r"cuLaunchKernelEx\n(?=gather:|merge:)", "", said)  # The pieces' are left.
        followers = collections.Counter(re.findall(r"gather:.*?(cuEventRecord|cuLaunchKernelEx)", said, re.DOTALL))
        # Another thread's launch may come between a gather and its event.
        self.assertGreater(followers["cuEventRecord"], 10 * followers["cuLaunchKernelEx"])

    def test_the_host_merges_for_gpus_that_cannot(self):
        self.assertTrue(self.merged_through_host(FAKE, "FAKE_GPUS=3", devices="cuda"))
        self.assertTrue(
            self.merged_through_host(FAKE, "FAKE_GPUS=3", "FAKE_PEERS=1", "FAKE_NO_GATHER=1", devices="cuda")
        )

    def test_a_card_that_is_lost_between_merges_leaves_no_wrong_word(self):
        for card in "012":
            command = self.command("overlapping_steps", FAKE, "FAKE_GPUS=3", "FAKE_PEERS=1", f"FAKE_DIES={card}")
            self.assertEqual(self.succeed(*command, devices="cuda", policy="split:1,1,1"), "failed\n")

    def test_launches_that_are_already_queued_get_the_other_gpus(self):
        command = self.command("gated_steps", FAKE, "FAKE_SMS=4", "FAKE_US=3000")
        self.succeed(*command, devices="cuda:sms=2,cuda:sms=2")
        self.assertIn("cuda1", self.last_report()["kernels"][0]["groups"])

    def test_a_long_first_launch_waits_for_the_other_gpus(self):
        self.succeed(*self.command("long_launch", FAKE, "FAKE_GPUS=3", "FAKE_SLOW_START=1"), devices="cuda")
        self.assertEqual(len(self.last_report()["kernels"][0]["groups"]), 3)

    def test_peers_are_not_used_if_they_corrupt_or_are_turned_off(self):
        for peers, devices, told in (("2", "cuda", True), ("1", "cuda:peers=off", False)):
            with self.subTest(devices):
                command = self.command("shifting_steps", FAKE, "FAKE_GPUS=2", f"FAKE_PEERS={peers}")
                done = self.attempt(*command, devices=devices, policy="split:1,1")
                self.assertEqual((done.stdout, self.has_direct_copies()), ("right\nright\n", False))
                self.assertEqual("IOMMU" in done.stderr, told)

    def test_a_card_that_is_lost_in_mid_step_leaves_no_wrong_word_and_the_others_go_on(self):
        for peers in ([], ["FAKE_PEERS=1"]):
            for card in "012":
                with self.subTest(card, peers=peers):
                    command = self.command("shifting_steps", FAKE, "FAKE_GPUS=3", f"FAKE_DIES={card}", *peers)
                    self.assertEqual(self.succeed(*command, devices="cuda", policy="split:1,1,1"), "failed\nright\n")

    def test_any_wait_may_fail(self):
        for which in ("1", "40", "0"):
            command = self.command(
                "shifting_steps", FAKE, "FAKE_GPUS=3", "FAKE_PEERS=1", f"FAKE_FAIL=cuStreamWaitEvent:{which}"
            )
            self.assertIn("failed", self.succeed(*command, devices="cuda", policy="split:1,1,1"))

    def test_a_launch_or_a_gather_that_is_refused_is_tried_again(self):
        for which in range(30, 35):
            wishes = (FAKE, "FAKE_GPUS=3", "FAKE_PEERS=1", f"FAKE_FAIL=cuLaunchKernelEx:{which}")
            said = self.succeed(*self.command("shifting_steps", *wishes), devices="cuda", policy="split:1,1,1")
            self.assertEqual(said, "right\nright\n")

    def check_wrapped_grid(self, member, names):
        whole = self.succeed(*self.command("wrapped_steps"), devices="cpu")
        said = self.succeed(*self.command("wrapped_steps"), devices=",".join([member] * 3), policy="split:1,1,1")
        self.assertEqual(said, whole)
        moved = self.moved()
        # The grid goes out and back once, and a plane across each cut for each step.
        self.assertLess(sum(size for link, size in moved.items() if "host" in link), 2.2 * 8 * 2048 * 50)
        self.assertAlmostEqual(moved[names] + moved[names[::-1]], 2 * 39 * 4 * 2048, delta=4 * 4 * 2048)

    def test_a_grid_that_wraps_and_steps_in_place_moves_only_planes(self):
        self.check_wrapped_grid(PRIVATE, ("cpu0", "cpu2"))

    def test_it_does_on_partitions_of_a_real_card(self):
        self.need_gpu()
        self.check_wrapped_grid("cuda:index=0:sms=16", ("cuda1", "cuda2"))
        self.check_every_merge("cuda:index=0:sms=16")
        self.assertFalse(self.merged_through_host(devices=",".join(["cuda:index=0:sms=16"] * 3)))
        devices = ",".join(["cuda:index=0:sms=16"] * 4)
        self.succeed(*self.command("regrouping_steps"), devices=devices, policy="split:1,1,1,1")

    def test_members_hold_their_parts_of_buffers_that_none_has_room_for(self):
        whole = self.scenario("stencil_checksum", devices="cpu")
        devices = ",".join([f"{PRIVATE}:limit=700k"] * 4)
        said = self.scenario("stencil_checksum", devices=devices, policy="split:1,1,1,1", report="report.json")
        self.assertEqual(said, whole)
        # Two buffers of 1 MiB, through a hundred steps.
        self.assertLess(sum(self.moved().values()), 6 << 20)
        self.assertEqual(self.scenario("stencil_checksum", devices=devices, policy="random:2"), whole)
