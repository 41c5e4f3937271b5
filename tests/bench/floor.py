"""The least that an agent on the SDK's `post` can do in a step: no journal, gate or output.

python floor.py BASE_URL
"""

import asyncio
import json
import sys
from pathlib import Path

import openai

HEAD = (
    b'{"model":"timing","stream":true,"tools":[{"type":"function","function":{"name":"read_file"}}],'
    b'"messages":[{"role":"user","content":"Read the notes."}'
)


async def ask(client, body):
    """The reply's text, and its call if it has one."""
    text, call = "", None
    stream = await client.post(
        "/chat/completions", content=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
    )
    async for event in stream:
        for choice in event["choices"]:
            text += choice["delta"].get("content", "")
            for piece in choice["delta"].get("tool_calls", ()):
                if call is None:
                    call = piece
                else:
                    call["function"]["arguments"] += piece["function"]["arguments"]
    return text, call


async def main(address):
    history = bytearray(HEAD)
    http = openai.DefaultAioHttpClient(trust_env=False)
    async with openai.AsyncOpenAI(base_url=address, api_key="none", http_client=http) as client:
        while True:
            text, call = await ask(client, b"%s]}" % history)
            if call is None:
                return text
            note = Path(json.loads(call["function"]["arguments"])["path"]).read_text(encoding="utf-8")
            asked = {"role": "assistant", "tool_calls": [call]}
            answered = {"role": "tool", "tool_call_id": call["id"], "content": note}
            history += f",{json.dumps(asked)},{json.dumps(answered)}".encode()


if __name__ == "__main__":
    print(asyncio.run(main(sys.argv[1])))
