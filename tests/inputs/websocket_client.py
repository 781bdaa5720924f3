"""Talks to the echo server at the given address, without compression and with it."""

import asyncio
import os
import sys

import websockets

# Text, nothing, more than a 16-bit length holds, and a message in fragments.
MESSAGES = ["Grüße", "", os.urandom(300_000), ["one ", "in ", "three"]]


async def talk(compression):
    patient = dict(open_timeout=180, close_timeout=180, ping_interval=None)
    async with websockets.connect(sys.argv[1], compression=compression, **patient) as socket:
        echoes = 0
        for message in MESSAGES:
            await socket.send(message)
            echoes += await socket.recv() == ("".join(message) if isinstance(message, list) else message)
        await (await socket.ping())
        extensions = getattr(socket, "protocol", socket).extensions
    name = extensions[0].name if extensions else "plain"
    print(f"{name}: {echoes} echoes, closed with {socket.close_code}")


for compression in (None, "deflate"):
    asyncio.run(asyncio.wait_for(talk(compression), 600))
