"""What the script reads before any task runs: its options, its tasks and its allocation."""

import gzip
import re

from workspace import MACHINE, Workspace

# isort: split
from checks import check_nodes, check_scheduler, check_version, kinds_of
from messages import BadInput
from sizing import Size
from tasks import Tasks
from tree import Node, Template, as_planned

SETTINGS = {"runtime_s": 9.0, "cores_per_job": 2, "nodes_per_job": None, "memory_unit": 2**30}


class Reading(Workspace):
    def read(self, content, name="tasks.csv"):
        (self.here / name).write_bytes(content)
        tasks = Tasks(str(self.here / name), {**SETTINGS, "order": [], "chains_first": False})
        self.addCleanup(tasks.spool.close)
        return tasks

    def test_a_table_is_read_as_people_save_it(self):
        text = "\ufeffMy tasks\r\nJob ID;Estimate;Nodes;Runtime (s);Cost [$];Command\r\n\r\n# a\r\n"
        tasks = self.read(
            (text + 'é;1h 30min;2;1,5;3;"a;\r\n""b"""\r\n;;;;;\r\nTotal;;2;1,5;3;\r\n').encode()
        )
        self.assertEqual((len(tasks), tasks.limits[0], tasks.runtimes[0]), (1, 5400, 1.5))
        self.assertEqual(
            (tasks.text(0), tasks.kind(0).size), (("é", 'a;\r\n"b"', ""), Size(2, 0, 0, 0))
        )
        self.assertEqual(tasks.notes(), ["the column 'Cost [$]' is ignored"])

    def test_a_list_has_a_task_for_each_line(self):
        content = b"\xef\xbb\xbf# all\r\n\r\n command -v a \r\n'=x' 'b, \"c' | d; e\r\n"
        for tasks in self.read(content), self.read(gzip.compress(content), "tasks.gz"):
            self.assertEqual(
                [*tasks.texts_by_row()],
                [("1", "command -v a", ""), ("2", "'=x' 'b, \"c' | d; e", "")],
            )
            self.assertEqual((tasks.estimate(1), tasks.kind(1).size), (9, Size(0, 2, 0, 0)))

    def test_mistakes_are_refused_with_their_lines(self):
        many = b"".join(b"t%d,1,,true\n" % n for n in range(600))
        for rows, complaint in [
            (b"a,1,,echo a,b", ":2: it has 5 fields"),
            (many + b"\na,many,,true", ":603: `cores` is 'many'"),
            (b"a,1,,", ":2: `command` is ''"),
            (many + b"t7,1,,true", ":602: two tasks have the id 't7'"),
            (many + b"a,1,t1 b,true", ":602: task 'a' comes after 'b', which is no task"),
            (b"a,1,b,true\nb,1,a,true", ":2: task 'a' comes after 'b', which cannot end before it"),
            (b'a,1,,"true\nb,1,,true', ":2: unexpected end of data"),
            (b"a,1,,cat caf\xe9", "not UTF-8"),
            (b"", "it has no tasks"),
        ]:
            with self.assertRaisesRegex(BadInput, complaint):
                self.read(b"job_id,cores,after,command\n" + rows)

    def test_what_is_no_list_of_commands_is_never_run_as_one(self):
        for content, complaint in [
            (b"job_id,runtime,cmd\na,1,true\n", ":1: no column is named `command`"),
            (b'{\n "workflow": {}\n}\n', "it is JSON"),
            (b"true\n./a \\\n --b\n", ":2: it ends in a backslash"),
            ("true\n".encode("utf-16-le"), ":1: `command` is"),
        ]:
            with self.assertRaisesRegex(BadInput, complaint):
                self.read(content)

    def test_the_script_remembers_its_list_and_its_estimates(self):
        (self.here / "commands.txt").write_text("true\n" * 3)
        settings = "--runtime=10s", "--cores-per-job=2", "--retries=3", "--bundle=2"
        remembered = self.script(MACHINE, "--workload=commands.txt", *settings)["tasks"]
        expected = {
            "file": "commands.txt",
            "runtime_s": 10,
            "cores_per_job": 2,
            "retries": 3,
            "bundle": 2,
        }
        self.assertEqual(remembered, {**remembered, **expected})
        self.assertIn("no campaign has started in commands-run", self.run_script(2, "--status"))
        self.assertRegex(self.run_script(2), "not in an allocation|`flux` is not on the path")

    def test_the_directives_ask_both_schedulers_for_the_same(self):
        self.script(
            "--machine=node:3/core:6+gpu:2", "--njobs=18", "--runtime=10min", "--deadline=2h"
        )
        text = (self.here / "tree.sh").read_text()
        slurm = r"#SBATCH --nodes=3 .*\n#SBATCH --time=(\d+)\n#SBATCH --gpus-per-node=2\n"
        directives = re.search(slurm + r"#flux: -N3 .*\n#flux: --time-limit=\1m\n", text)
        self.assertIn(int(directives.group(1)), range(11, 121))

    def test_the_allocation_is_checked_against_the_plan(self):
        plan = self.script("--machine=node:2/core:6+gpu:1", "--njobs=1")
        right = Node(6, 1, True)
        self.assertEqual(check_nodes({0: right, 1: right}, plan), [])
        self.assertIn("has 14 cores", check_nodes({0: right, 1: Node(8, 1, True)}, plan)[0])
        for nodes, complaint in [
            ([right], "is for 2 nodes, and this allocation has 1"),
            ([right, Node(5, 1, True)], "finds 1 node of 5 cores"),
            (
                [Node(6, 0, True)] * 2,
                "(?s)6 cores and 1 GPUs, and Flux finds 2 nodes of 6 cores.*hwloc",
            ),
        ]:
            with self.assertRaisesRegex(BadInput, complaint):
                check_nodes(dict(enumerate(nodes)), plan)
        check_version("0.100.0-3-gabc")
        with self.assertRaisesRegex(BadInput, "this is flux-core 0.49"):
            check_version("commands:\t\t0.49.0")
        with self.assertRaisesRegex(BadInput, "no Fluxion"):
            check_scheduler(["job-manager", "sched-simple"])

    def test_nodes_that_differ_only_in_memory_are_told_apart_by_name(self):
        site = "NodeName=thin CPUs=4 RealMemory=1024\nNodeName=fat CPUs=4 RealMemory=65536\n"
        (self.here / "slurm.conf").write_text(site)
        plan = self.script("--machine=slurm.conf", "--njobs=1")
        kinds = kinds_of(["fat.example", "thin"], plan)
        real = {rank: Node(4, 0, True, kind) for rank, kind in enumerate(kinds)}
        paired = as_planned(Template(plan["top"], plan).nodes, real)
        self.assertEqual(
            [plan["node_kinds"][node.kind]["bytes"] for node in paired.values()], [2**36, 2**30]
        )
        unknown = dict.fromkeys([0, 1], Node(4, 0, True))
        self.assertIn("does not name these hosts", check_nodes(unknown, plan)[0])
