"""A simulated OpenAI server with a fixed latency and a fixed number of slots. The rest queue.

It prints its port, and at the end of its input the requests served and the seconds from the first
arrival to the last reply.
"""

import asyncio
import json
import re
import sys
import time

LATENCY, SLOTS = 0.1, 64
BODY = json.dumps(
    {
        "choices": [{"message": {"role": "assistant", "content": "B"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 50, "completion_tokens": 1},
    }
).encode()
REPLY = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(BODY), BODY)


async def main():
    slots, arrivals, replies = asyncio.Semaphore(SLOTS), [], []

    async def serve(reader, writer):
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                arrivals.append(time.perf_counter())
                async with slots:
                    await asyncio.sleep(LATENCY)
                writer.write(REPLY)
                replies.append(time.perf_counter())
        except asyncio.IncompleteReadError:
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(len(replies), replies[-1] - arrivals[0], flush=True)


if __name__ == "__main__":
    asyncio.run(main())
