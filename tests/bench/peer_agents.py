"""The same job on two agent frameworks, each saving its history to SQLite. Run by the peers' own Python.

python peer_agents.py langgraph|agents BASE_URL STEPS
"""

import asyncio
import sys
from pathlib import Path

PROMPT = "Read the notes."
DATABASE = str(Path.home() / "history.db")


def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text(encoding="utf-8")


def langgraph(address, steps):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    model = ChatOpenAI(base_url=address, api_key="none", model="timing", streaming=True)
    with SqliteSaver.from_conn_string(DATABASE) as saver:
        agent = create_agent(model, [read_file], checkpointer=saver)
        config = {"configurable": {"thread_id": "1"}, "recursion_limit": 2 * steps + 10}
        return agent.invoke({"messages": [("user", PROMPT)]}, config)["messages"][-1].content


async def agents(address, steps):
    import agents as sdk
    from openai import AsyncOpenAI

    sdk.set_tracing_disabled(True)
    model = sdk.OpenAIChatCompletionsModel("timing", AsyncOpenAI(base_url=address, api_key="none"))
    agent = sdk.Agent(name="reader", model=model, tools=[sdk.function_tool(read_file)])
    run = sdk.Runner.run_streamed(
        agent, PROMPT, max_turns=steps + 1, session=sdk.SQLiteSession("1", DATABASE)
    )
    async for _ in run.stream_events():
        pass
    return run.final_output


if __name__ == "__main__":
    framework, address, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
    print(langgraph(address, steps) if framework == "langgraph" else asyncio.run(agents(address, steps)))
