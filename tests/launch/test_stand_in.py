"""Drives the dispatcher's decisions against leaves that stand in for Flux, on a simulated clock."""

import heapq
from collections import Counter

from workspace import LABELLED, Workspace, pipeline

# isort: split
from campaign import Campaign, Result
from record import EVENTS, Trace, comparison, row_of, setbacks
from tasks import BadInput, Size, in_class_order, read_tasks

MACHINE = "--machine=node:2/core:6"


class StandIn(Workspace):
    def drive(self, plan, failing=(), death=None, stop=None, resumes=False):
        """Each leaf runs its tasks in order. Returns the campaign, and the tasks that started."""
        tasks, _ = read_tasks(str(self.here / "tasks.csv"), False)
        tasks = in_class_order(tasks, plan["order"])
        runtimes = {name: float(row["runtime"]) for name, row in self.rows("tasks.csv").items()}
        trace = Trace(str(self.here / "trace.csv"), resumes)
        campaign = Campaign(
            plan,
            tasks,
            trace.done_before,
            lambda i: trace.add(row_of(tasks[i], campaign.results[i], 1)),
        )
        leaves = [i for i in campaign.router.instances.values() if not i.children]
        free = {leaf.name: leaf.template.cores for leaf in leaves}
        now, running, started = 0.0, [], []
        while True:
            due = campaign.advance(now)
            for leaf in leaves:
                while leaf.outbox and tasks[leaf.outbox[0][1]].size.cores <= free[leaf.name]:
                    ((index, _),) = campaign.fetch(leaf.name, 1)
                    free[leaf.name] -= tasks[index].size.cores
                    started.append(tasks[index].name)
                    heapq.heappush(running, (now + runtimes[started[-1]], index, leaf.name, now))
            if campaign.is_over():
                trace.close(tasks)
                return campaign, started
            if due is not None and (not running or due < running[0][0]):
                now = due
                continue
            now, index, leaf, start = heapq.heappop(running)
            free[leaf] += tasks[index].size.cores
            state = "failed" if tasks[index].name in failing else "done"
            times = {"start": start, "finish": now, "clean": now}
            campaign.conclude(index, Result(state, "", leaf, times))
            if death and death[0] <= now and not campaign.deaths:
                campaign.lose(death[1], "killed")
                running = sorted(job for job in running if job[2] != death[1])
            if stop and stop <= now:
                campaign.abandon("time ran out")

    def plan(self, shape="1x4", routing="round-robin"):
        return self.script(MACHINE, f"--shape={shape}", f"--routing={routing}", "--njobs=1")

    def states(self):
        return Counter(row["state"] for row in self.rows("trace.csv").values())

    def test_each_task_runs_where_and_when_the_simulation_says(self):
        (self.here / "labelled.yaml").write_text(LABELLED)
        tasks = pipeline(300, longest=100, widths=(1, 1, 2))
        for task in tasks[200:]:
            task["submit"] = 1000.5
        tasks[120]["barrier"] = 1
        self.write_tasks(tasks)
        for shape in "1", "1x5", "1x7", "1x2x2":
            for routing in "round-robin", "pull", "pull --pull-depth 2", "round-robin:pull":
                with self.subTest(shape=shape, routing=routing):
                    settings = f"{MACHINE} --workload tasks.csv --cost ideal --shape {shape}"
                    settings = f"{settings} --routing {routing}".split()
                    plan = self.script(*settings)
                    self.hiersim("run", *settings, "--no-report", "--out=simulated", "--force")
                    campaign, started = self.drive(plan)
                    self.assertEqual(sorted(started), sorted(task["job_id"] for task in tasks))
                    jobs = next((self.here / "simulated").rglob("jobs.csv"))
                    simulated, real = self.rows(jobs), self.rows("trace.csv")
                    for name, job in simulated.items():
                        self.assertEqual(real[name]["leaf"], job["instance"], name)
                        start = float(job["starting_time"])
                        self.assertAlmostEqual(float(real[name]["t_start"]), start, 3, name)
                    for line in comparison(campaign, plan, 0.0)[1:]:
                        _, predicted, actual = line.split()
                        self.assertAlmostEqual(float(predicted), float(actual), delta=0.011)

    def test_a_failure_holds_back_its_dependents_until_it_is_run_again(self):
        self.write_tasks(pipeline(30))
        plan = self.plan()
        campaign, _ = self.drive(plan, failing={"t3", "t5"})
        self.assertEqual(self.states(), {"done": 27, "failed": 2, "skipped": 1})
        self.assertIn("  't4': it comes after 't3', which is not done", setbacks(campaign))
        self.assertEqual(sorted(self.drive(plan, resumes=True)[1]), ["t3", "t4", "t5"])
        self.assertEqual(self.states(), {"done": 30})

    def test_a_failure_holds_back_all_from_the_next_barrier(self):
        tasks = pipeline(30)
        tasks[12]["barrier"] = 1
        self.write_tasks(tasks)
        self.drive(self.plan(), failing={"t2"})
        self.assertEqual(self.states(), {"done": 11, "failed": 1, "skipped": 18})

    def test_a_dead_leaf_loses_only_what_it_had_fetched(self):
        self.write_tasks([{**task, "after": ""} for task in pipeline(90)])
        plan = self.plan("1x2x2", "pull")
        _, started = self.drive(plan, death=(0.3, "0.1.0"))
        self.assertEqual(len(set(started)), len(started))
        lost = [name for name, row in self.rows("trace.csv").items() if row["state"] != "done"]
        self.assertIn(len(lost), (2, 3))
        self.assertCountEqual(self.drive(plan, resumes=True)[1], lost)

    def test_a_campaign_that_is_stopped_goes_on_from_there(self):
        self.write_tasks(pipeline(90))
        plan = self.plan("1x4", "pull")
        first = self.drive(plan, stop=0.3)[1]
        self.assertLess(len(first), 60)
        # As if the dispatcher had been killed in the middle of a row.
        with open(self.here / "trace.csv", "a") as file:
            file.write("t89,0,0.1,,,1")
        second = self.drive(plan, resumes=True)[1]
        self.assertEqual(sorted(first + second), sorted(f"t{n}" for n in range(90)))

    def test_a_name_like_a_formula_stays_text_and_reads_back(self):
        names = ["=1+1", "'@a", "-O3", "-5", "it's"]
        guarded = ["'=1+1", "''@a", "'-O3", "-5", "it's"]
        rows = [f"{name},0,1,{name},true\n" for name in ["=1+1", *guarded[1:]]]
        text = "job_id,submit,runtime,class,command\n" + "".join(rows)
        (self.here / "tasks.csv").write_text(text)
        tasks, _ = read_tasks(str(self.here / "tasks.csv"), False)
        self.assertEqual([task.name for task in tasks], names)
        tasks[1] = tasks[1]._replace(after=("=1+1",))
        path = str(self.here / "trace.csv")
        times = dict(zip(EVENTS, (1.0, 1.01, 1.02, 1.03, 2.03, 2.04)))
        trace = Trace(path, False)
        for task in tasks:
            trace.add(row_of(task, Result(state="done", leaf="0.0", reason="+x", times=times), 1))
        trace.close(tasks)
        # Resuming writes the rows again, and must not guard them twice.
        resumed = Trace(path, True)
        resumed.close(tasks)
        self.assertEqual(resumed.done_before, set(names))
        written = self.rows("trace.csv")
        self.assertEqual([(name, row["class"]) for name, row in written.items()], [*zip(guarded, guarded)])
        self.assertEqual((written["''@a"]["after"], written["-5"]["reason"]), ("'=1+1", "'+x"))
        again, _ = read_tasks(path, True)
        self.assertEqual(
            [(task.name, task.after, task.labels) for task in again],
            [(task.name, task.after, task.labels) for task in tasks],
        )
        self.hiersim("calibrate", "trace.csv", "--only=cost_scale", "--out=site.toml")
        # The simulator reads these names as the script does, and guards them alike.
        self.hiersim("run", "--workload=trace.csv", "--no-report", "--out=replay")
        self.assertCountEqual(self.rows("replay/jobs.csv"), guarded)

    def test_a_task_that_no_leaf_can_hold_is_rejected(self):
        tasks = pipeline(6)
        tasks[0]["cores"] = 4
        self.write_tasks(tasks)
        self.drive(self.plan())
        self.assertEqual(self.states(), {"done": 4, "rejected": 1, "skipped": 1})

    def test_tasks_are_read_as_people_save_them(self):
        text = '\ufeffMy tasks\r\nJob ID;Estimate;Nodes;Command\r\n\r\n# a\r\né;1.5h;2;"a;\r\n""b"""\r\n'
        (self.here / "tasks.csv").write_bytes(text.encode())
        (task,), _ = read_tasks(str(self.here / "tasks.csv"), False)
        self.assertEqual((task.name, task.limit, task.size), ("é", 5400, Size(2, 0, 0)))
        self.assertEqual(task.command, 'a;\r\n"b"')

    def test_mistakes_are_refused_with_their_lines(self):
        for rows, complaint in [
            (b"a,1,,echo a,b", ":2: it has 5 fields"),
            (b"a,many,,true", ":2: `cores` is 'many'"),
            (b"a,1,,", ":2: `command` is ''"),
            (b"a,1,,true\na,1,,true", ":3: two tasks have the id 'a'"),
            (b"a,1,b,true\nb,1,,true", ":2: task 'a' comes after 'b'"),
            (b'a,1,,"true\nb,1,,true', ":2: unexpected end of data"),
            (b"a,1,,cat caf\xe9", "not UTF-8"),
            (b"", "it has no tasks"),
        ]:
            (self.here / "tasks.csv").write_bytes(b"job_id,cores,after,command\n" + rows)
            with self.assertRaisesRegex(BadInput, complaint):
                read_tasks(str(self.here / "tasks.csv"), False)
