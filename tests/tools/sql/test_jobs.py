import asyncio
import threading

from sayso.tools.contract import ToolError
from sayso.tools.sql.jobs import Jobs


async def test_work_that_fails_after_a_stop_is_not_reported(caplog):
    jobs, stopped = Jobs(), threading.Event()

    def work(job):
        stopped.wait()
        raise ToolError("interrupted")

    running = asyncio.create_task(jobs.run(work))
    await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])
    stopped.set()
    await jobs.close()

    assert (running.cancelled(), caplog.text) == (True, "")
