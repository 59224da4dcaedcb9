"""Holds the script to the simulator: random task files give the same requests, order and leaves."""

import heapq
import math
import os
import random

from workspace import LABELLED, Workspace

# isort: split
from campaign import STATES, Campaign, Result
from job_queue import POSITIONS, JobQueue
from tasks import Tasks

CASES = int(os.environ.get("HIERSIM_CASES", "40"))
# Times are in microseconds in both programs' files, and no two events are meant to be this close.
SAME_INSTANT = 1e-5


def random_site(draw):
    """A slurm.conf with unlike nodes, and perhaps with memory and partitions."""
    has_memory, lines = draw.random() < 0.6, []
    for name in "abc"[: draw.randint(1, 3)]:
        memory = f" RealMemory={draw.choice([16, 64, 100]) * 1024}" * has_memory
        gpus = draw.choice(["", " Gres=gpu:2"])
        lines.append(
            f"NodeName={name}[1-{draw.choice([2, 4])}] CPUs={draw.choice([4, 6, 8])}{memory}{gpus}"
        )
    first = lines[0].split()[0].replace("NodeName", "Nodes")
    if draw.random() < 0.5:
        lines += [f"PartitionName=main {first} Default=YES", "PartitionName=debug Nodes=a1"]
        lines += ["PartitionName=all Nodes=ALL"]
    return "\n".join(lines) + "\n"


def random_tasks(draw, sizes):
    """In several batches, each of which lists its tasks in any order."""
    tasks, submit = [], 0
    for _ in range(draw.randint(1, 3)):
        batch = []
        for _ in range(draw.randint(5, 30)):
            earlier = [task["job_id"] for task in tasks + batch]
            after = draw.sample(earlier, min(draw.choice([0, 0, 0, 1, 2]), len(earlier)))
            task = {"job_id": f"t{len(earlier)}", "submit": submit, "after": " ".join(after)}
            task["runtime"] = f"{draw.uniform(1, 100):.3f}{draw.randrange(10)}"
            task["limit"] = f"{draw.uniform(40, 200):.4f}" if draw.random() < 0.15 else ""
            task["class"], task["urgency"] = (
                draw.choice(["sim", "other"]),
                draw.choice([""] * 9 + [0, 1, 20]),
            )
            batch.append({**task, **draw.choice(sizes), "command": "true"})
        if draw.random() < 0.5:
            draw.shuffle(batch)
        batch[0]["barrier"] = int(draw.random() < 0.2)
        tasks += batch
        submit += draw.randint(1, 100) + 0.12345
    tasks[0]["class"] = "sim"
    return tasks


def random_size(draw):
    size = draw.choice([{}, {"cores": draw.randint(1, 12)}, {"nodes": draw.randint(1, 2)}])
    if draw.random() < 0.15:
        size = {"nodes": 2, "cores": draw.randint(2, 9)}
    size["gpus"] = draw.choice(["", "", "", 1, 3])
    size["memory"] = draw.choice(["", "", "9GB", "32", "80G", "1500MB/cpu", "20GB/node"])
    size["partition"] = draw.choice(["", "", "", "all", "debug", "debug,main", "other"])
    return size


def random_choices(draw):
    routing = draw.choice(["round-robin", "pull", "pull --pull-depth 2", "round-robin:pull"])
    order = draw.choice(["--order=", "--order=", "--order sim", "--order chains"])
    return f"--routing {routing} {order} --bundle {draw.choice([1, 1, 3, 8])}"


class Rules(Workspace):
    def both(self, tasks, settings):
        """The script's campaign, and the simulator's jobs by the positions of the script's tasks."""
        self.write_tasks(tasks)
        settings = f"--workload tasks.csv --cost ideal --queue-policy fcfs {settings}".split()
        plan = self.script(*settings, "--reruns=none")
        self.hiersim("run", *settings, "--no-report", "--out=simulated", "--force")
        read = Tasks(str(self.here / "tasks.csv"), plan["tasks"])
        self.addCleanup(read.spool.close)
        self.results = {}
        campaign = Campaign(plan, read, bytearray(len(read)), self.results.__setitem__)
        jobs, unsubmitted = self.rows("simulated/jobs.csv"), {"final_state": ""}
        return campaign, [jobs.get(read.text(at).name, unsubmitted) for at in range(len(read))]

    def drive(self, campaign, startable, end=math.inf):
        """Runs each job when `startable` names it, for the run times of its tasks."""
        tasks, now, running = campaign.tasks, 0.0, []
        leaves = [leaf for leaf in campaign.router.instances.values() if not leaf.children]
        while True:
            due = campaign.advance(now, len(tasks))
            ready = next(((leaf, rank) for leaf in leaves for rank in startable(leaf, now)), None)
            if ready:
                leaf, rank = ready
                overtaken = list(iter(leaf.outbox.pop, rank))
                leaf.outbox.push(rank)
                handout = campaign.fetch(leaf, end - now)
                for other in overtaken:
                    leaf.outbox.push(other)
                clock, results = now, []
                for position in handout.positions if handout else ():
                    runtime = tasks.estimate(position)
                    state = "done" if runtime == tasks.runtimes[position] else "failed"
                    state = state if clock + runtime <= end else "skipped"
                    results.append((position, Result(state, times={"start": clock})))
                    clock += runtime * (state != "skipped")
                if handout:
                    heapq.heappush(running, (clock, rank % POSITIONS, results))
            elif due is not None and (not running or due < running[0][0]):
                now = due
            elif running:
                now, job, results = heapq.heappop(running)
                for position, result in results:
                    campaign.note(job, position, result)
                campaign.release(job)
            else:
                break
        self.assertTrue(
            campaign.is_over(), "a job waits that the simulator ran elsewhere, or never"
        )
        campaign.close("")

    def compare(self, campaign, simulated):
        for position, job in enumerate(simulated):
            result, state = self.results.get(position), STATES[campaign.states[position]]
            self.assertEqual(state == "done", job["final_state"] == "COMPLETED_SUCCESSFULLY", job)
            if state == "done":
                self.assertEqual(result.leaf, job["instance"], job)
                start = float(job["starting_time"])
                self.assertAlmostEqual(result.times["start"], start, delta=SAME_INSTANT, msg=job)
                if campaign.router.demand(position).need.cores:
                    self.assertEqual(
                        result.cores_held, int(job["requested_number_of_resources"]), job
                    )
        return len(self.results)

    def test_tasks_of_any_size_on_unlike_nodes(self):
        """Which cores a job gets is Fluxion's matter, so the simulator says when each may start."""
        ran = 0
        for seed in range(CASES):
            draw = random.Random(seed)
            (self.here / "slurm.conf").write_text(random_site(draw))
            tasks = random_tasks(
                draw, [{"partition": ""}] * 3 + [random_size(draw) for _ in range(4)]
            )
            tasks[0].update(
                dict.fromkeys(
                    ["nodes", "cores", "gpus", "memory", "partition", "after", "limit"], ""
                )
            )
            shape = draw.choice(["1", "1x2", "1x2", "1x3", "1x2x2"])
            settings = f"--machine slurm.conf --shape {shape} {random_choices(draw)}"
            settings += " --nodes 2" * (shape != "1x3" and draw.random() < 0.2)
            with self.subTest(seed=seed, settings=settings):
                campaign, simulated = self.both(tasks, settings)

                def startable(leaf, now, campaign=campaign, simulated=simulated):
                    passed = set()
                    for rank in leaf.outbox.ranks():
                        job = simulated[rank % POSITIONS]
                        line = campaign.router.demand(rank % POSITIONS).partition
                        if abs(float(job["starting_time"] or "inf") - now) < SAME_INSTANT:
                            self.assertNotIn(line, passed, f"{job} overtook another")
                            yield rank
                        passed.add(line)

                self.drive(campaign, startable)
                ran += self.compare(campaign, simulated)
        self.assertGreater(ran, 10 * CASES)

    def test_a_queue_gives_its_jobs_in_the_order_of_a_sorted_list(self):
        draw, queue, twin = random.Random(1), JobQueue(), []
        for step in range(5000):
            if twin and draw.random() < 0.5:
                self.assertEqual((queue.first(), queue.pop()), (twin[0], twin.pop(0)))
            else:
                rank = draw.choice([step, draw.randrange(step + 1)]) * 5000 + step
                queue.push(rank)
                twin = sorted([*twin, rank])
            self.assertEqual((bool(queue), queue.ranks()), (bool(twin), twin))

    def test_retries_labels_and_a_deadline_for_tasks_of_one_core(self):
        (self.here / "labelled.yaml").write_text(LABELLED)
        ran = 0
        for seed in range(CASES):
            draw = random.Random(seed)
            tasks, end = random_tasks(draw, [{}]), draw.choice([150.5, 300.5, 1e6])
            shape = draw.choice(["1", "1x5", "1x7", "1x2x2", "labelled.yaml"])
            settings = f"--machine node:2/core:6 --shape {shape} {random_choices(draw)}"
            # Near the end, many tasks are passed over at one instant, and pull then depends on ties.
            end = 1e6 if "pull" in settings else end
            settings += f" --retries {draw.randint(0, 2)} --deadline {end}"
            with self.subTest(seed=seed, settings=settings):
                campaign, simulated = self.both(tasks, settings)

                def startable(leaf, _now, campaign=campaign):
                    busy = sum(handout.leaf is leaf for handout in campaign.handouts.values())
                    return leaf.outbox.ranks()[: busy < leaf.template.cores]

                self.drive(campaign, startable, end)
                ran += self.compare(campaign, simulated)
        self.assertGreater(ran, 10 * CASES)
